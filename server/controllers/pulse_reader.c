#include "server/controllers/pulse_reader.h"

#include "server/log.h"

#define NAME "mcm-lease"
#define LEASE_TIMEOUT (5 * SECOND)

/* But for the sleeper, only the reader's thread changes this. */
struct PulseReader {
    KubeClient *client;
    Registry *registry;
    Loop *loop;
    PulseListener *listener;
    void *data;
    Sleeper sleeper;
    pthread_t thread;
    gint64 read_at;
    char *fault;
};

PulseReader *pulse_reader_new(KubeClient *client, Registry *registry, Loop *loop, PulseListener *listener, void *data) {
    PulseReader reader = {.client = client, .registry = registry, .loop = loop, .listener = listener, .data = data};
    return g_memdup2(&reader, sizeof reader);
}

void pulse_reader_free(PulseReader *reader) {
    g_free(reader->fault);
    g_free(reader);
}

void pulse_reader_poke(PulseReader *reader) { sleeper_poke(&reader->sleeper); }

/* Leaves in `shoots` those that need readings, and returns the shortest interval that one of them asks for. */
static gint64 keep_those_in_need(GPtrArray *shoots) {
    gint64 shortest = HOUR;
    for (guint i = shoots->len; i-- > 0;) {
        gint64 interval = interlock_interval(&((Shoot *)shoots->pdata[i])->interlock);
        if (interval)
            shortest = MIN(shortest, interval);
        else
            g_ptr_array_remove_index_fast(shoots, i);
    }
    return shortest;
}

static bool read_leases(PulseReader *reader, GPtrArray *shoots, Store *leases, GError **error) {
    const Shoot *first = shoots->pdata[0];
    Query query = {.kind = KIND_LEASE, .name = first->policy.mcm_lease, .timeout = LEASE_TIMEOUT};
    if (shoots->len > 1) {
        g_autoptr(GPtrArray) all = kube_list(reader->client, &query, error);
        if (all)
            store_replace(leases, all);
        return all != NULL;
    }
    g_autoptr(Lease) lease = NULL;
    query.namespace = first->namespace;
    if (!kube_get(reader->client, &query, &lease, error))
        return false;
    if (lease)
        store_put(leases, lease);
    return true;
}

static void take_readings(PulseReader *reader, GPtrArray *shoots) {
    g_autoptr(Store) leases = store_new(NO_INDEXES, NULL, NULL);
    g_autoptr(GError) error = NULL;
    LeaseReading reading = {.asked_at = g_get_monotonic_time()};
    if (read_leases(reader, shoots, leases, &error)) {
        log_recovery(&reader->fault, NAME);
    } else {
        log_fault(&reader->fault, NAME, "ReconcileFailed", error);
        reading.fault = error->message;
    }
    loop_count_reconcile(NAME, error);
    reader->read_at = reading.answered_at = g_get_monotonic_time();
    reading.wall_clock = g_get_real_time();

    for (guint i = 0; i < shoots->len; i++) {
        Shoot *shoot = shoots->pdata[i];
        g_autoptr(Lease) lease = store_get(leases, shoot->namespace, shoot->policy.mcm_lease);
        reading.lease = lease;
        g_autoptr(GPtrArray) affected = interlock_observe(&shoot->interlock, &reading);
        for (guint j = 0; j < affected->len; j++)
            reader->listener(reader->data, shoot->namespace, affected->pdata[j]);
    }
}

/* Takes the readings if they are due, and returns how long to sleep. */
static gint64 tick(PulseReader *reader) {
    g_autoptr(GPtrArray) shoots = registry_list(reader->registry);
    gint64 interval = keep_those_in_need(shoots);
    if (!shoots->len || !loop_leads(reader->loop))
        return HOUR;
    gint64 left = reader->read_at + interval - g_get_monotonic_time();
    if (left > 0)
        return left;
    take_readings(reader, shoots);
    return 0;
}

static void *run(void *data) {
    PulseReader *reader = data;
    for (gint64 pause = 0; sleeper_sleep(&reader->sleeper, pause);)
        pause = tick(reader);
    return NULL;
}

void pulse_reader_start(PulseReader *reader) { reader->thread = thread_start("pulse", run, reader); }

void pulse_reader_stop(PulseReader *reader) {
    sleeper_stop(&reader->sleeper);
    pthread_join(reader->thread, NULL);
}
