#include "server/controllers/lease_poller.h"

#include "server/base/log.h"
#include "server/controllers/enqueue.h"

#define NAME "mcm-lease"
#define LEASE_TIMEOUT (5 * SECOND)

static void enqueue_by_name(void *data, const char *namespace, const char *name) {
    Loop *loop = data;
    g_autoptr(Machine) machine = store_get(loop->caches->machines, namespace, name);
    if (machine)
        enqueue_machine(loop, machine, NAME);
}

static void read_leases(LeasePoller *poller, struct LeasePoll *poll, GPtrArray *wanted) {
    g_autoptr(GError) error = NULL;
    if (mcm_liveness_read(poller->client, wanted, LEASE_TIMEOUT, enqueue_by_name, poller->loop, &error))
        log_recovery(&poll->fault, NAME);
    else
        log_fault(&poll->fault, NAME, "ReconcileFailed", error);
    loop_count_reconcile(NAME, error);
    poll->read_at = g_get_monotonic_time();
}

/* Reads one of the two Leases if that is due, and returns how long until it is due next. */
static gint64 tick(LeasePoller *poller, struct LeasePoll *poll) {
    g_autoptr(GPtrArray) shoots = registry_list(poller->loop->registry, ""), wanted = g_ptr_array_new();
    gint64 shortest = HOUR;
    EACH (Shoot, shoot, shoots) {
        McmLiveness *mcm = poll == &poller->mcm ? &shoot->mcm : &shoot->manager;
        gint64 interval = mcm_liveness_interval(mcm);
        if (interval) {
            shortest = MIN(shortest, interval);
            g_ptr_array_add(wanted, mcm);
        }
    }
    if (!wanted->len || !loop_leads(poller->loop))
        return HOUR;
    gint64 left = poll->read_at + shortest - g_get_monotonic_time();
    if (left <= 0)
        read_leases(poller, poll, wanted);
    return MAX(left, 0);
}

static void *run(void *data) {
    LeasePoller *poller = data;
    for (gint64 pause = 0; sleeper_sleep(&poller->loop->registry->lease_wanted, pause);) {
        gint64 for_mcm = tick(poller, &poller->mcm), for_manager = tick(poller, &poller->manager);
        pause = MIN(for_mcm, for_manager);
    }
    return NULL;
}

void lease_poller_start(LeasePoller *poller) { poller->thread = thread_start(NAME, run, poller); }

void lease_poller_stop(LeasePoller *poller) {
    sleeper_stop(&poller->loop->registry->lease_wanted);
    pthread_join(poller->thread, NULL);
    g_free(poller->mcm.fault);
    g_free(poller->manager.fault);
}
