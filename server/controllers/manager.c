#include "server/controllers/manager.h"

#include "server/controllers/cert_secret.h"
#include "server/controllers/keeper.h"
#include "server/controllers/topology.h"
#include "server/description.h"
#include "server/kube/backoff.h"
#include "server/kube/election.h"
#include "server/kube/watcher.h"
#include "server/log.h"
#include "server/metrics.h"
#include "server/webhook/keypair.h"

struct Manager {
    Clusters *clusters;
    Caches *caches;
    const Options *options;
    Loop *loop;
    Actor actor;
    Watcher *watcher;
    Keeper *keeper; /* these four are NULL when not asked for */
    Seed *seed;
    Topology *topology;
    CertSecret *cert_secret;

    KubeClient *lease_client; /* for our Lease and MCM's; it has no rate limit */
    Sleeper stepping_down;
    pthread_t candidacy; /* sets own_user, then starts the election */
    Election *election;
};

static void on_term(void *manager, gint64 leads_until) { loop_lead_until(((Manager *)manager)->loop, leads_until); }

static void read_reach(Health *health, const Shoot *shoot) {
    health->is_refused = shoot && shoot->is_refused;
    for (Webhook webhook = 0; webhook < WEBHOOK_COUNT && shoot; webhook++)
        health->reach[webhook] = shoot->reach[webhook];
}

static void describe_failures(Registry *registry, cJSON *description) {
    g_autoptr(GPtrArray) shoots = registry_list(registry);
    for (guint i = 0; i < shoots->len; i++) {
        Shoot *shoot = shoots->pdata[i];
        g_autoptr(GPtrArray) deletions = deletions_list(&shoot->deletions);
        for (guint j = 0; j < deletions->len; j++) {
            const Deletion *deletion = deletions->pdata[j];
            description_add_failure(description, &deletion->machine->meta, deletion->reason);
        }
    }
}

static void describe_shoots(const Discovery *discovery, cJSON *description) {
    description_begin_shoots(description);
    g_autoptr(GPtrArray) namespaces = store_all(discovery->namespaces);
    for (guint i = 0; i < namespaces->len; i++) {
        const char *name = ((const Object *)namespaces->pdata[i])->name;
        g_autoptr(Shoot) shoot = registry_find(discovery->registry, name);
        Health health = {.is_unserved = !shoot, .watches_nodes = shoot && shoot->watch.is_up};
        health.is_resting = shoot && shoot->state != SHOOT_AWAKE && !health.watches_nodes;
        health.is_lowered = shoot && shoot->is_lowered;
        read_reach(&health, shoot);
        description_add_shoot(description, name, &health, shoot && !shoot->policy.observe);
    }
}

static char *describe(void *data) {
    const Manager *manager = data;
    const Clusters *clusters = manager->clusters;
    Health health = {.certificate = keypair_validity()};
    if (manager->seed) {
        health.target = TARGET_IS_SEPARATE;
        health.watches_nodes = true;
    } else if (manager->keeper) {
        g_autoptr(Shoot) probed = registry_find(manager->actor.registry, prober_namespace(manager->keeper));
        read_reach(&health, probed);
    }
    if (manager->keeper && clusters->target) {
        health.target = clusters->target_config ? TARGET_IS_SEPARATE : TARGET_IS_CONTROL;
        health.watches_nodes = metrics_get(METRIC_WATCH_UP, LABELS(WATCH_NODES)) > 0;
    }
    g_autoptr(cJSON) description = description_build(manager->options, clusters->policy.namespace, &health);
    if (loop_leads(manager->loop))
        describe_failures(manager->actor.registry, description);
    if (manager->seed && discovery_has_begun(seed_discovery(manager->seed)))
        describe_shoots(seed_discovery(manager->seed), description);
    return cJSON_PrintUnformatted(description);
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
    if (manager->keeper && (!policy->observe || policy->seed) && !learn_own_user(manager))
        return NULL;
    if (manager->options->leader_elect)
        manager->election = election_start(
            &(ElectionSpec){manager->lease_client, policy->state_namespace, on_term, describe, check_holder, manager});
    else
        loop_lead_until(manager->loop, G_MAXINT64);
    return NULL;
}

Manager *manager_new(Clusters *clusters, Caches *caches, const Options *options, GError **error) {
    KubeClient *lease_client =
        kube_client_new("control", clusters->control_config, &clusters->policy, rate_limit_new(0, 0), error);
    if (!lease_client)
        return NULL;
    Manager *manager = g_new0(Manager, 1);
    *manager = (Manager){.clusters = clusters,
                         .caches = caches,
                         .options = options,
                         .loop = loop_new(RESYNC_PERIOD),
                         .watcher = watcher_new(),
                         .lease_client = lease_client};
    manager->actor = (Actor){.loop = manager->loop, .registry = registry_new(clusters, caches)};
    reporter_init(&manager->actor.reporter, loop_fence(manager->loop));
    if (options->machine_controller)
        manager->keeper = keeper_new(&manager->actor, caches, lease_client, manager->watcher);
    if (options->policy.seed)
        manager->seed = seed_new(manager->keeper, manager->watcher, options);
    if (options->topology_controller)
        manager->topology = topology_new(&manager->actor, manager->watcher);
    if (options->cert_secret)
        manager->cert_secret = cert_secret_new(clusters, options, manager->watcher, manager->seed);
    return manager;
}

void manager_start(Manager *manager) {
    if (manager->cert_secret)
        cert_secret_start(manager->cert_secret);
    watcher_start(manager->watcher);
    loop_start(manager->loop);
    if (manager->keeper)
        pulse_reader_start(manager->keeper->pulse_reader);
    manager->candidacy = thread_start("candidacy", stand_for_election, manager);
}

void manager_step_down(Manager *manager) {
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
    if (manager->keeper)
        pulse_reader_stop(manager->keeper->pulse_reader);
    if (manager->cert_secret)
        cert_secret_stop(manager->cert_secret);
    watcher_stop(manager->watcher);
}

void manager_free(Manager *manager) {
    g_clear_pointer(&manager->cert_secret, cert_secret_free);
    g_clear_pointer(&manager->seed, seed_free);
    g_clear_pointer(&manager->keeper, keeper_free);
    g_free(manager->topology);
    watcher_free(manager->watcher);
    reporter_clear(&manager->actor.reporter);
    registry_free(manager->actor.registry);
    loop_free(manager->loop);
    kube_client_free(manager->lease_client);
    g_free(manager->caches->own_user);
    g_free(manager);
}

void manager_update_metrics(Manager *manager) {
    loop_update_metrics(manager->loop);
    if (manager->keeper)
        gauges_update(manager->keeper);
}

void manager_tend(Manager *manager) {
    if (manager->seed)
        discovery_tend(seed_discovery(manager->seed), loop_leads(manager->loop));
}

bool manager_knows_shoots(void *data) { return discovery_has_begun(seed_discovery(((Manager *)data)->seed)); }

bool manager_is_key(void *data, const char *namespace, const char *key) {
    return seed_is_key(((Manager *)data)->seed, namespace, key);
}

bool manager_find_shoot(void *data, const char *namespace, bool *observes) {
    g_autoptr(Shoot) shoot = registry_find(((Manager *)data)->actor.registry, namespace);
    *observes = shoot && shoot->policy.observe;
    return shoot != NULL;
}
