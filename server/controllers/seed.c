#include "server/controllers/seed.h"

#include "handlers/reconcile/provision.h"
#include "server/controllers/records.h"
#include "server/log.h"
#include "server/metrics.h"

#include <openssl/crypto.h>
#include <string.h>

struct Seed {
    Keeper *keeper;
    const Options *options;
    Discovery *discovery;
    Controller provision;
    char *url;
    Store *owners; /* NULL without --owner-role */
    void (*on_owner)(void *data);
    void *on_owner_data;
    Lock lock;        /* guards the rest */
    ShortText secret; /* the UID of the certificate Secret, which all replicas know and no shoot does */
    char *bundle;
};

static ShortText copy_secret(Seed *seed) {
    HOLD(&seed->lock);
    return seed->secret;
}

bool seed_registration(Seed *seed, Registration *registration) {
    g_autoptr(Object) owner = seed->owners ? store_get(seed->owners, "", seed->options->owner_role) : NULL;
    ShortText secret = copy_secret(seed);
    bool is_known = *secret.text && (!seed->owners || (owner && !owner->deleted_at));
    *registration = (Registration){.url = seed->url,
                                   .own_namespace = seed->keeper->clusters->policy.own_namespace,
                                   .secret = secret,
                                   .policy = &seed->keeper->clusters->policy,
                                   .owner = is_known ? object_ref(owner) : NULL};
    return is_known;
}

bool seed_lacks_owner(Seed *seed) { return *copy_secret(seed).text && store_is_filled(seed->owners); }

bool seed_is_key(Seed *seed, const char *namespace, const char *key) {
    ShortText secret = copy_secret(seed), wanted = registration_key(secret.text, namespace);
    return *secret.text && strlen(key) == strlen(wanted.text) && CRYPTO_memcmp(key, wanted.text, strlen(key)) == 0;
}

static char *copy_bundle(Seed *seed) {
    HOLD(&seed->lock);
    return g_strdup(seed->bundle);
}

static bool take_step(Seed *seed, const Plan *plan, GError **error) {
    const Write *write = plan->write;
    g_autoptr(GError) failure = NULL;
    if (kube_write(seed->keeper->clusters->control, write, &(WriteOptions){.fence = loop_fence(seed->provision.loop)},
                   &failure)) {
        g_autofree char *subject = resource_subject(write->kind, write->namespace, write->name);
        log_line(LOG_INFO, subject, reason_name(plan->reason), "%s", plan->message);
        metrics_add(METRIC_ACTIONS, LABELS(reason_name(plan->reason)), 1);
    }
    if (!failure || kube_error_is(failure, KUBE_ERROR_NAMESPACE_TERMINATING))
        return true;
    g_propagate_error(error, g_steal_pointer(&failure));
    return false;
}

/* The event of each write brings the namespace back for the next. */
static bool provision_reconcile(void *data, Work *work, GError **error) {
    Seed *seed = data;
    const Discovery *discovery = seed->discovery;
    if (!discovery_is_ready(discovery))
        return true;
    g_autoptr(Provision) access = store_get(discovery->access, work->namespace, ACCESS_SECRET);
    g_autoptr(Provision) objects = store_get(discovery->objects, work->namespace, OBJECTS_SECRET);
    g_autoptr(Provision) resource = store_get(discovery->resources, work->namespace, KEEPER_NAME);
    g_autofree char *bundle = copy_bundle(seed);
    Registration registration;
    bool is_known = seed_registration(seed, &registration) && bundle;
    G_GNUC_UNUSED g_autoptr(Object) owner = (Object *)registration.owner;
    registration.bundle = bundle;
    g_autoptr(Shoot) shoot = registry_find(discovery->registry, work->namespace);
    ProvisionFacts facts = {.namespace = work->namespace,
                            .standing = discovery_standing(discovery, work->namespace, NULL),
                            .access = access,
                            .objects = objects,
                            .resource = resource,
                            .registration = is_known ? &registration : NULL,
                            .token_refused_at = shoot ? shoot->token_refused_at : 0};
    g_auto(Plan) plan = {0};
    provision_decide(&facts, &plan);
    if (plan.rests_on) {
        g_autoptr(GardenerCluster) live = NULL;
        if (!kube_get(seed->keeper->clusters->control, QUERY(KIND_GARDENER_CLUSTER, .name = work->namespace), &live,
                      error))
            return false;
        facts.standing = discovery_standing(discovery, work->namespace, &(const GardenerCluster *){live});
        plan_clear(&plan);
        provision_decide(&facts, &plan);
    }
    return !plan.write || take_step(seed, &plan, error);
}

static void enqueue_provisions(void *data, const char *reason) {
    Seed *seed = data;
    g_autoptr(GPtrArray) namespaces = store_all(seed->discovery->namespaces);
    for (guint i = 0; i < namespaces->len; i++)
        loop_enqueue(&seed->provision, ((const Object *)namespaces->pdata[i])->name, "", reason);
}

static void on_change(void *seed, const char *namespace) {
    loop_enqueue(&((Seed *)seed)->provision, namespace, "", "shoot");
}

/* What was only logged while observing has yet to become an Event. */
static void on_standing(void *data, Shoot *shoot) {
    Keeper *keeper = ((Seed *)data)->keeper;
    reporter_forget_namespace(&keeper->actor->reporter, shoot->namespace);
    keeper_enqueue_shoot(keeper, shoot, "shoot");
}

static void on_up(void *seed, Shoot *shoot) { keeper_enqueue_users_of_target(((Seed *)seed)->keeper, shoot, "shoot"); }

static void on_gone(void *seed, Shoot *shoot) { records_note_shoot_gone(((Seed *)seed)->keeper, shoot); }

static void on_loss(void *data, const char *namespace) {
    Keeper *keeper = ((Seed *)data)->keeper;
    reporter_forget_namespace(&keeper->actor->reporter, namespace);
    prober_enqueue(keeper, namespace, 0); /* in place of its timer */
    loop_hasten(keeper->actor->loop, namespace);
}

static void on_node(void *seed, Shoot *shoot, const Node *old, const Node *now) {
    watches_on_node(((Seed *)seed)->keeper, shoot, old, now);
}

static void on_owner(void *data, G_GNUC_UNUSED const void *old, G_GNUC_UNUSED const void *now) {
    Seed *seed = data;
    enqueue_provisions(seed, "owner");
    seed->on_owner(seed->on_owner_data);
}

static void begin_term(void *seed) { discovery_tend(((Seed *)seed)->discovery, true); }

void seed_follow_owner(Seed *seed, void (*listener)(void *data), void *data) {
    seed->on_owner = listener;
    seed->on_owner_data = data;
}

static bool replace_certificates(Seed *seed, const char *uid, const char *bundle) {
    HOLD(&seed->lock);
    bool has_changed = g_strcmp0(seed->bundle, bundle) != 0 || !g_str_equal(seed->secret.text, uid);
    g_strlcpy(seed->secret.text, uid, sizeof seed->secret.text);
    g_free(seed->bundle);
    seed->bundle = g_strdup(bundle);
    return has_changed;
}

void seed_set_certificates(Seed *seed, const char *uid, const char *bundle) {
    if (replace_certificates(seed, uid, bundle))
        enqueue_provisions(seed, "bundle");
}

bool seed_has_spread(const Seed *seed, const char *bundle, char **laggard) {
    const Discovery *discovery = seed->discovery;
    if (!discovery_is_ready(discovery))
        return false;
    g_autoptr(GPtrArray) resources = store_all(discovery->resources);
    for (guint i = 0; i < resources->len && !*laggard; i++) {
        const Provision *resource = resources->pdata[i];
        if (!provision_lets_ca_rotate(discovery_standing(discovery, resource->meta.namespace, NULL), resource, bundle))
            *laggard = g_strdup(resource->meta.namespace);
    }
    return !*laggard;
}

Seed *seed_new(Keeper *keeper, Watcher *watcher, const Options *options) {
    Seed *seed = g_new(Seed, 1);
    *seed = (Seed){.keeper = keeper,
                   .options = options,
                   .url = text_without_trailing_slashes(options->webhook_url),
                   .provision = {.name = "provision",
                                 .lane = LANE_WAKES,
                                 .data = seed,
                                 .reconcile = provision_reconcile,
                                 .enqueue_all = enqueue_provisions,
                                 .begin_term = begin_term}};
    loop_add(keeper->actor->loop, &seed->provision);
    seed->discovery =
        discovery_new(keeper->actor->registry, watcher, options,
                      &(DiscoveryListener){seed, on_change, on_standing, on_up, on_gone, on_loss, on_node});
    if (options->owner_role)
        seed->owners =
            watcher_add(watcher, &(InformerSpec){.name = "owner-role",
                                                 .client = keeper->clusters->control,
                                                 .query = *QUERY(KIND_CLUSTER_ROLE, .name = options->owner_role),
                                                 .on_change = on_owner,
                                                 .data = seed});
    return seed;
}

Discovery *seed_discovery(const Seed *seed) { return seed->discovery; }

void seed_free(Seed *seed) {
    discovery_free(seed->discovery);
    g_free(seed->url);
    g_free(seed->bundle);
    g_free(seed);
}
