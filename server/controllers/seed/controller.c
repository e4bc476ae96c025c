#include "server/controllers/seed/controller.h"

#include "handlers/seed/provision.h"
#include "server/base/log.h"
#include "server/base/metrics.h"
#include "server/controllers/class/kept_classes.h"
#include "server/controllers/diagnosis/controller.h"
#include "server/controllers/diagnosis/webhook_probe.h"
#include "server/controllers/enqueue.h"
#include "server/controllers/records/losses.h"

#include <openssl/crypto.h>
#include <string.h>

struct Seed {
    Loop *loop;
    const Options *options;
    Discovery *discovery;
    char *url;
    Store *owners; /* NULL without --owner-role */
    void (*on_owner)(void *data);
    void *on_owner_data;
    Lock lock;        /* guards the rest */
    ShortText secret; /* the UID of the certificate Secret, which all replicas know and no shoot does */
    char *bundle;
    GHashTable *kept_classes; /* by a namespace that is switched off */
};

static const Controller provision_controller;

static Seed *seed_of(const Loop *loop) { return loop_state(loop, &provision_controller); }

static ShortText copy_secret(Seed *seed) {
    HOLD(&seed->lock);
    return seed->secret;
}

bool seed_registration(Seed *seed, Registration *registration) {
    g_autoptr(Object) owner = store_get(seed->owners, "", seed->options->owner_role);
    ShortText secret = copy_secret(seed);
    bool is_known = *secret.text && (!seed->owners || (owner && !owner->deleted_at));
    *registration = (Registration){.url = seed->url,
                                   .own_namespace = seed->loop->policy->own_namespace,
                                   .secret = secret,
                                   .policy = seed->loop->policy,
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
    if (kube_write(seed->loop->control, write, &(WriteOptions){.fence = &seed->loop->leads_until}, &failure)) {
        g_autofree char *subject = resource_subject(write->kind, write->namespace, write->name);
        log_line(LOG_INFO, subject, reason_name(plan->reason), "%s", plan->message);
        metrics_add_for_shoot(METRIC_ACTIONS, LABELS(write->namespace, reason_name(plan->reason)), 1);
    }
    return kube_error_is(failure, KUBE_ERROR_NAMESPACE_TERMINATING) || pass_on(&failure, error);
}

/* The event of each write brings the namespace back for the next. */
static bool reconcile(Work *work, GError **error) {
    Seed *seed = seed_of(work->loop);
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
    ProvisionFacts facts = {.namespace = work->namespace,
                            .status = discovery_status(discovery, work->namespace, NULL),
                            .access = access,
                            .objects = objects,
                            .resource = resource,
                            .registration = is_known ? &registration : NULL,
                            .token_refused_at = work->shoot->token_refused_at};
    g_auto(Plan) plan = {0};
    provision_decide(&facts, &plan);
    if (plan.needs[FACT_CLUSTER] == READ_LIVE) {
        g_autoptr(GardenerCluster) live = NULL;
        if (!kube_get(seed->loop->control, QUERY(KIND_GARDENER_CLUSTER, .name = work->namespace), &live, error))
            return false;
        facts.status = discovery_status(discovery, work->namespace, &(const GardenerCluster *){live});
        plan_clear(&plan);
        provision_decide(&facts, &plan);
    }
    return !plan.write || take_step(seed, &plan, error);
}

static void keep_classes(Seed *seed, Shoot *shoot) {
    g_autoptr(KeptClasses) kept = kept_classes_new(shoot);
    HOLD(&seed->lock);
    if (kept_classes_prune(kept, seed->loop->caches))
        g_hash_table_insert(seed->kept_classes, g_strdup(shoot->namespace), g_steal_pointer(&kept));
}

static KeptClasses *take_kept_classes(Seed *seed, const char *namespace) {
    g_autofree char *key = NULL;
    KeptClasses *kept = NULL;
    HOLD(&seed->lock);
    g_hash_table_steal_extended(seed->kept_classes, namespace, (void **)&key, (void **)&kept);
    return kept;
}

static gboolean are_unused(G_GNUC_UNUSED void *namespace, void *kept, void *loop) {
    return !kept_classes_prune(kept, ((Loop *)loop)->caches);
}

static void prune_kept_classes(Seed *seed) {
    HOLD(&seed->lock);
    g_hash_table_foreach_remove(seed->kept_classes, are_unused, seed->loop);
}

static void enqueue_all(Loop *loop, G_GNUC_UNUSED const char *namespace, const char *reason) {
    prune_kept_classes(seed_of(loop));
    EACH_OF (const Object, each, store_all(seed_of(loop)->discovery->namespaces))
        loop_enqueue(loop, &provision_controller, each->name, "", reason);
}

static void on_change(void *seed, const char *namespace) {
    loop_enqueue(((Seed *)seed)->loop, &provision_controller, namespace, "", "shoot");
}

/* What was only logged while observing has yet to become an Event. */
static void on_status(void *data, Shoot *shoot) {
    Loop *loop = ((Seed *)data)->loop;
    g_autoptr(KeptClasses) kept = take_kept_classes(data, shoot->namespace);
    if (kept)
        kept_classes_hand_over(kept, shoot);
    reporter_forget_namespace(&loop->reporter, shoot->namespace);
    webhook_probe_enqueue(loop, shoot->namespace, FIRST_PROBE_DELAY);
    loop_enqueue_shoots(loop, shoot->namespace, "shoot");
}

static void on_up(void *data, Shoot *shoot) {
    Loop *loop = ((Seed *)data)->loop;
    webhook_probe_enqueue(loop, shoot->namespace, FIRST_PROBE_DELAY);
    enqueue_machines(loop, store_in(loop->caches->machines, shoot->namespace), "shoot");
    loop_enqueue(loop, &diagnosis_controller, shoot->namespace, "", "shoot");
}

static void on_gone(void *seed, Shoot *shoot) { losses_note_shoot_gone(((Seed *)seed)->loop, shoot); }

static void on_loss(void *data, Shoot *shoot) {
    Loop *loop = ((Seed *)data)->loop;
    const char *namespace = shoot->namespace;
    keep_classes(data, shoot);
    reporter_forget_namespace(&loop->reporter, namespace);
    webhook_probe_enqueue(loop, namespace, 0); /* in place of its timer */
    loop_hasten(loop, namespace);
}

static void on_node(void *seed, Shoot *shoot, const Node *old, const Node *now) {
    LOOP_CALL(((Seed *)seed)->loop, on_node, shoot, old, now);
}

static void on_owner(void *data, G_GNUC_UNUSED const void *old, G_GNUC_UNUSED const void *now) {
    Seed *seed = data;
    enqueue_all(seed->loop, "", "owner");
    seed->on_owner(seed->on_owner_data);
}

static void begin_term(Loop *loop) { discovery_tick(seed_of(loop)->discovery, true); }

static void publish(Shoot *shoot) {
    const char *mode = mode_name(shoot_observes(shoot) ? MODE_OBSERVE : MODE_ENFORCE);
    metrics_add_series(METRIC_SHOOT_INFO, LABELS(shoot->namespace, mode, shoot_state_name(shoot->state)), 1);
    if (shoot->state == SHOOT_AWAKE)
        metrics_add_series(METRIC_SHOOT_WATCH_UP, LABELS(shoot->namespace), shoot->client.watch.is_up);
}

static void update_metrics(Loop *loop) {
    metrics_drop(METRIC_SHOOT_INFO);
    metrics_drop(METRIC_SHOOT_WATCH_UP);
    if (loop_leads(loop))
        registry_for_each(loop->registry, publish);
}

static const Controller provision_controller = {"provision",
                                                LANE_WAKES,
                                                .reconcile = reconcile,
                                                .enqueue_all = enqueue_all,
                                                .begin_term = begin_term,
                                                .update_metrics = update_metrics};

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
        enqueue_all(seed->loop, "", "bundle");
}

bool seed_bundle_is_applied(const Seed *seed, const char *bundle, char **pending_shoot) {
    const Discovery *discovery = seed->discovery;
    if (!discovery_is_ready(discovery))
        return false;
    g_autoptr(GPtrArray) resources = store_all(discovery->resources);
    for (guint i = 0; i < resources->len && !*pending_shoot; i++) {
        const Provision *resource = resources->pdata[i];
        if (!provision_lets_ca_rotate(discovery_status(discovery, resource->meta.namespace, NULL), resource, bundle))
            *pending_shoot = g_strdup(resource->meta.namespace);
    }
    return !*pending_shoot;
}

Seed *seed_new(Loop *loop, Watcher *watcher, const Options *options) {
    Seed *seed =
        NEW(Seed, .loop = loop, .options = options, .url = text_without_trailing_slashes(options->webhook_url),
            .kept_classes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)kept_classes_free));
    loop_add(loop, &provision_controller, seed);
    seed->discovery = discovery_new(loop->registry, watcher, options,
                                    &(DiscoveryListener){seed, on_change, on_status, on_up, on_gone, on_loss, on_node});
    if (options->owner_role)
        seed->owners = watcher_follow(watcher, "owner-role", loop->control,
                                      QUERY(KIND_CLUSTER_ROLE, .name = options->owner_role), on_owner, seed);
    return seed;
}

Discovery *seed_discovery(const Seed *seed) { return seed->discovery; }

void seed_free(Seed *seed) {
    discovery_free(seed->discovery);
    g_hash_table_unref(seed->kept_classes);
    g_free(seed->url);
    g_free(seed->bundle);
    g_free(seed);
}
