#include "server/manager.h"

#include "server/base/log.h"
#include "server/controllers/certificates/controller.h"
#include "server/controllers/class/controller.h"
#include "server/controllers/class/follower.h"
#include "server/controllers/class/history.h"
#include "server/controllers/class/snapshot_sweep.h"
#include "server/controllers/deletion/controller.h"
#include "server/controllers/deletion/release_limiter.h"
#include "server/controllers/deletion/stand_in_sweep.h"
#include "server/controllers/diagnosis/controller.h"
#include "server/controllers/diagnosis/describe.h"
#include "server/controllers/diagnosis/stuck_gauge.h"
#include "server/controllers/diagnosis/webhook_probe.h"
#include "server/controllers/informers.h"
#include "server/controllers/journal/controller.h"
#include "server/controllers/journal/sweep.h"
#include "server/controllers/lease_poller.h"
#include "server/controllers/machine/controller.h"
#include "server/controllers/pools/controller.h"
#include "server/controllers/reclaim/controller.h"
#include "server/controllers/reclaim/start.h"
#include "server/controllers/records/controller.h"
#include "server/controllers/records/sweep.h"
#include "server/controllers/topology/controller.h"
#include "server/kube/backoff.h"
#include "server/kube/election.h"

struct Manager {
    Clusters *clusters;
    Caches *caches;
    const Options *options;
    Loop *loop;
    Watcher *watcher;
    ReleaseLimiter limiter;
    ReclaimPace reclaim_pace;
    WatchHealth watches;
    LeasePoller lease_poller;
    Seed *seed; /* these three are NULL when not asked for */
    Topology *topology;
    CertSecret *cert_secret;
    JournalBuffer journal;

    KubeClient *lease_client; /* for our Lease and MCM's; it has no rate limit */
    Sleeper stepping_down;
    pthread_t candidacy; /* sets own_user, then starts the election */
    Election *election;
    _Atomic gint64 expects_term_until; /* monotonic */
};

static void on_term(void *manager, gint64 leads_until) { loop_lead_until(((Manager *)manager)->loop, leads_until); }

static void on_notice(void *manager) { ((Manager *)manager)->expects_term_until = g_get_monotonic_time() + 5 * SECOND; }

static Discovery *discovery_of(const Manager *manager) { return manager->seed ? seed_discovery(manager->seed) : NULL; }

static char *describe(void *data) {
    const Manager *manager = data;
    return describe_instance(manager->loop, manager->options, discovery_of(manager), &manager->watches);
}

static bool check_holder(void *manager, const Lease *lease, GError **error) {
    g_autofree char *ours = describe(manager);
    return description_check_scope(json_trusted(ours), json_trusted(lease->description), error);
}

/* Until the webhook knows our user it undoes the loop's bookkeeping, so the loop waits for that. */
static bool learn_own_user(Manager *manager) {
    g_autofree char *fault = NULL;
    for (int failures = 1;; failures++) {
        g_autoptr(GError) error = NULL;
        char *user = kube_who_am_i(manager->lease_client, &error);
        if (user) {
            manager->caches->own_user = user;
            log_line(LOG_INFO, KEEPER_NAME, "Connected", "The control cluster knows us as %s", user);
            return true;
        }
        log_fault(&fault, KEEPER_NAME, "NotConnected", error);
        if (!sleeper_sleep(&manager->stepping_down, backoff_delay(failures)))
            return false;
    }
}

static void *stand_for_election(void *data) {
    Manager *manager = data;
    const Policy *policy = &manager->clusters->policy;
    if (manager->options->machine_controller && (!policy->observe || policy->seed) && !learn_own_user(manager))
        return NULL;
    if (manager->options->leader_elect)
        manager->election = election_start(&(ElectionSpec){manager->lease_client, policy->state_namespace, on_term,
                                                           on_notice, describe, check_holder, manager});
    else
        loop_lead_until(manager->loop, G_MAXINT64);
    return NULL;
}

/* They hear of a change in this order, so what the others note is there before a Machine is enqueued. */
static void add_machine_controllers(Manager *manager) {
    static const Controller *const controllers[] = {
        &records_controller,        &record_sweep_controller,   &class_controller,          &history_controller,
        &snapshot_sweep_controller, &deletion_controller,       &stand_in_sweep_controller, &stand_in_search_controller,
        &machine_controller,        &pools_controller,          &diagnosis_controller,      &stuck_gauge_controller,
        &webhook_probe_controller,  &class_follower_controller, &journal_sweep_controller};
    Caches *caches = manager->caches;
    for (size_t i = 0; i < G_N_ELEMENTS(controllers); i++)
        loop_add(manager->loop, controllers[i], controllers[i] == &deletion_controller ? &manager->limiter : NULL);
    loop_add(manager->loop, &reclaim_controller, &manager->reclaim_pace);
    loop_add(manager->loop, &journal_controller, &manager->journal);
    manager->loop->machines = &machine_controller;
    informers_add(manager->loop, manager->watcher, caches, &manager->watches);
    manager->limiter.lists_awaited = caches->old_records && caches->old_records != caches->records ? 2 : 1;
}

Manager *manager_new(Clusters *clusters, Caches *caches, const Options *options, GError **error) {
    KubeClient *lease_client =
        kube_client_new("control", clusters->control_config, &clusters->policy, rate_limit_new(0, 0), error);
    if (!lease_client)
        return NULL;
    Manager *manager = NEW(Manager, .clusters = clusters, .caches = caches, .options = options,
                           .loop = loop_new(registry_new(clusters, caches), RESYNC_PERIOD), .watcher = watcher_new(),
                           .lease_client = lease_client);
    manager->lease_poller = (LeasePoller){.loop = manager->loop, .client = lease_client};
    if (options->machine_controller)
        add_machine_controllers(manager);
    if (options->policy.seed)
        manager->seed = seed_new(manager->loop, manager->watcher, options);
    if (options->topology_controller)
        manager->topology = topology_new(manager->loop, manager->watcher);
    if (options->cert_secret)
        manager->cert_secret = cert_secret_new(clusters, options, manager->watcher, manager->seed);
    return manager;
}

void manager_start(Manager *manager) {
    if (manager->cert_secret)
        cert_secret_start(manager->cert_secret);
    watcher_start(manager->watcher);
    loop_start(manager->loop);
    lease_poller_start(&manager->lease_poller);
    manager->candidacy = thread_start("candidacy", stand_for_election, manager);
}

void manager_step_down(Manager *manager) {
    if (manager->options->machine_controller)
        journal_flush(manager->loop);
    loop_stop(manager->loop);
    sleeper_stop(&manager->stepping_down);
    pthread_join(manager->candidacy, NULL);
    if (manager->election)
        election_resign(manager->election);
}

void manager_stop(Manager *manager) {
    clusters_stop(manager->clusters);
    if (manager->seed)
        discovery_stop(seed_discovery(manager->seed));
    kube_client_stop(manager->lease_client);
    loop_join(manager->loop);
    lease_poller_stop(&manager->lease_poller);
    if (manager->cert_secret)
        cert_secret_stop(manager->cert_secret);
    watcher_stop(manager->watcher);
}

void manager_free(Manager *manager) {
    g_clear_pointer(&manager->cert_secret, cert_secret_free);
    g_clear_pointer(&manager->seed, seed_free);
    g_free(manager->topology);
    watcher_free(manager->watcher);
    release_limiter_clear(&manager->limiter);
    journal_buffer_clear(&manager->journal);
    registry_free(manager->loop->registry);
    loop_free(manager->loop);
    kube_client_free(manager->lease_client);
    g_free(manager->caches->own_user);
    g_free(manager);
}

/* Connecting to a seed's shoots takes seconds, so a replica that is about to lead does it ahead. */
void manager_tick(Manager *manager) {
    bool expects_term = g_get_monotonic_time() < manager->expects_term_until;
    if (manager->seed)
        discovery_tick(seed_discovery(manager->seed), loop_leads(manager->loop) || expects_term);
}

static void update_metrics(void *manager) { loop_update_metrics(((Manager *)manager)->loop); }

static bool is_key(void *manager, const char *namespace, const char *key) {
    return seed_is_key(((Manager *)manager)->seed, namespace, key);
}

/* In the order in which a change becomes work, so that none is missed between two parts. */
static cJSON *report_activity(void *data) {
    Manager *manager = data;
    cJSON *report = cJSON_CreateObject();
    watcher_report(manager->watcher, report);
    loop_report(manager->loop, report);
    return report;
}

Routes manager_routes(Manager *manager) {
    const Loop *loop = manager->loop;
    return (Routes){loop->policy, manager->caches, loop->registry, discovery_of(manager),
                    manager,      update_metrics,  is_key,         .report_activity = report_activity};
}
