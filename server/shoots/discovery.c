#include "server/shoots/discovery.h"

#include "handlers/objects/lease.h"
#include "server/log.h"

#define CLUSTERS_PER_PAGE 16 /* each has its shoot, seed and cloud profile */

/* A Lease's own time is by another clock. */
typedef struct {
    Object meta;
    gint64 seen_at, held_until; /* monotonic; the second is 0 when nobody holds it */
} SeenLease;

static void *parse_lease(Kind kind, Json object, const Policy *policy) {
    g_autoptr(Lease) lease = lease_parse(kind, object, policy);
    Metadata metadata = metadata_read(json_get(object, "metadata"));
    gint64 now = g_get_monotonic_time();
    SeenLease seen = {.seen_at = now, .held_until = *lease->holder ? now + 2 * lease->duration : 0};
    ViewBuilder builder;
    view_begin(&builder, &seen.meta, sizeof seen, kind, &metadata);
    return view_finish(&builder);
}

/* An uninstalled instance may leave its Lease held for good. Unless it is renewed, that takes no shoot from us. */
static bool is_held(const Discovery *discovery, const SeenLease *lease) {
    if (!lease || lease->held_until <= g_get_monotonic_time())
        return false;
    g_autoptr(Provision) resource = store_get(discovery->resources, lease->meta.namespace, KEEPER_NAME);
    return !resource || lease->seen_at > discovery->begun_at;
}

/* The Deployment shows an instance that is installed but down, and the Lease one that came without the chart. */
static bool has_own_instance(const Discovery *discovery, const char *namespace) {
    if (g_str_equal(namespace, discovery->registry->clusters->policy.own_namespace))
        return false;
    g_autoptr(Object) deployment = store_get(discovery->deployments, namespace, KEEPER_NAME);
    g_autoptr(Object) lease = store_get(discovery->leases, namespace, KEEPER_NAME);
    return deployment || is_held(discovery, (const SeenLease *)lease);
}

bool discovery_is_ready(const Discovery *discovery) {
    Store *const stores[] = {discovery->clusters, discovery->namespaces, discovery->deployments, discovery->leases,
                             discovery->access,   discovery->objects,    discovery->resources};
    for (size_t i = 0; i < G_N_ELEMENTS(stores); i++)
        if (!store_is_filled(stores[i]))
            return false;
    return true;
}

Standing discovery_standing(const Discovery *discovery, const char *namespace, const GardenerCluster *const *cluster) {
    g_autoptr(GardenerCluster) cached = store_get(discovery->clusters, "", namespace);
    g_autoptr(Namespace) labelled = store_get(discovery->namespaces, "", namespace);
    g_autoptr(Provision) access = store_get(discovery->access, namespace, ACCESS_SECRET);
    g_autoptr(Provision) resource = store_get(discovery->resources, namespace, KEEPER_NAME);
    StandingFacts facts = {cluster ? *cluster : cached, labelled, has_own_instance(discovery, namespace), access,
                           resource};
    return standing_decide(&facts, &discovery->registry->clusters->policy);
}

/* This and the next two are for under the lock. */
static void drop(Discovery *discovery, Link *link, const char *cause) {
    g_autoptr(Shoot) shoot = shoot_ref(link_shoot(link));
    log_line(LOG_INFO, shoot->namespace, "ShootLeft", "No longer serving the namespace, since %s", cause);
    registry_remove(discovery->registry, shoot);
    g_hash_table_remove(discovery->links, shoot->namespace);
    link_end(link);
    discovery->listener.on_loss(discovery->listener.data, shoot->namespace);
}

/* Returns whether its mode or state has changed. */
static bool refresh(Discovery *discovery, const char *namespace) {
    Standing standing = discovery_standing(discovery, namespace, NULL);
    Link *link = g_hash_table_lookup(discovery->links, namespace);
    if (standing.mode == MODE_OFF) {
        if (link && standing.has_gone)
            discovery->listener.on_gone(discovery->listener.data, link_shoot(link));
        if (link)
            drop(discovery, link, standing.why_off);
        return link != NULL;
    }
    bool is_new = !link, observes = standing.mode == MODE_OBSERVE;
    if (is_new)
        link = link_new(namespace, discovery->registry, discovery->watcher, discovery->options, &discovery->listener);
    Shoot *shoot = link_shoot(link);
    if (shoot->policy.observe && !observes) /* its editions were saved only in pretence */
        ledger_end_term(&shoot->ledger);
    shoot->is_migrating = standing.is_migrating;
    shoot->is_lowered = standing.is_lowered;
    bool has_changed = atomic_exchange(&shoot->policy.observe, observes) != observes;
    has_changed |= atomic_exchange(&shoot->state, standing.state) != standing.state || is_new;
    g_autoptr(Provision) access = store_get(discovery->access, namespace, ACCESS_SECRET);
    link_follow(link, standing.connects && discovery->leads ? access : NULL);
    if (is_new) {
        g_hash_table_insert(discovery->links, shoot->namespace, link);
        registry_add(discovery->registry, shoot);
    }
    if (has_changed) {
        log_line(LOG_INFO, namespace, "ShootServed", "Serving the namespace in %s mode; its shoot is %s",
                 mode_name(standing.mode), shoot_state_name(standing.state));
        discovery->listener.on_standing(discovery->listener.data, shoot);
    }
    return has_changed;
}

static void refresh_all(Discovery *discovery) {
    g_autoptr(GPtrArray) namespaces = store_all(discovery->namespaces);
    for (guint i = 0; i < namespaces->len; i++) {
        const char *name = ((const Object *)namespaces->pdata[i])->name;
        refresh(discovery, name);
        discovery->listener.on_change(discovery->listener.data, name);
    }
}

static bool may_refresh(const Discovery *discovery) { return !discovery->is_stopped && discovery_is_ready(discovery); }

static void on_object(void *data, const void *old, const void *now) {
    Discovery *discovery = data;
    const Object *object = now ? now : old;
    const char *namespace = *object->namespace ? object->namespace : object->name;
    HOLD(&discovery->lock);
    if (!may_refresh(discovery))
        return;
    bool has_changed = refresh(discovery, namespace);
    if (has_changed || object->kind != KIND_LEASE)
        discovery->listener.on_change(discovery->listener.data, namespace);
    Link *link = g_hash_table_lookup(discovery->links, namespace);
    if (link && now && object->kind == KIND_MANAGED_RESOURCE && ((const Provision *)now)->is_applied &&
        !(old && ((const Provision *)old)->is_applied))
        link_retry(link); /* we have our rights now */
}

static void on_namespace(void *discovery, const void *before, const void *after) {
    const Namespace *old = before, *now = after;
    if (now && !mode_label_is_valid(now->mode) && !(old && g_str_equal(old->mode, now->mode)))
        log_line(LOG_ERROR, now->meta.name, "InvalidMode",
                 "The label " LABEL_MODE " is \"%s\", and not enforce, observe or off; that counts as observe",
                 now->mode);
    on_object(discovery, old, now);
}

static void on_filled(void *data) {
    Discovery *discovery = data;
    HOLD(&discovery->lock);
    if (!may_refresh(discovery))
        return;
    refresh_all(discovery);
    discovery->begun_at = g_get_monotonic_time();
}

bool discovery_has_begun(const Discovery *discovery) { return discovery->begun_at != G_MAXINT64; }

static void tend_link(G_GNUC_UNUSED void *namespace, void *link, G_GNUC_UNUSED void *data) { link_tend(link); }

/* No event tells that a Lease has run out. */
void discovery_tend(Discovery *discovery, bool leads) {
    HOLD(&discovery->lock);
    bool has_changed = discovery->leads != leads;
    discovery->leads = leads;
    if (!may_refresh(discovery))
        return;
    if (has_changed)
        refresh_all(discovery);
    g_hash_table_foreach(discovery->links, tend_link, NULL);
    g_autoptr(GPtrArray) leases = store_all(discovery->leases);
    for (guint i = 0; i < leases->len; i++) {
        const SeenLease *lease = leases->pdata[i];
        const char *namespace = lease->meta.namespace;
        if (lease->held_until && !g_hash_table_contains(discovery->links, namespace) && refresh(discovery, namespace))
            discovery->listener.on_change(discovery->listener.data, namespace);
    }
}

static Store *watch(Discovery *discovery, const char *name, const Query *query) {
    return watcher_add(discovery->watcher,
                       &(InformerSpec){.name = name,
                                       .client = discovery->registry->clusters->control,
                                       .query = *query,
                                       .on_change = query->kind == KIND_NAMESPACE ? on_namespace : on_object,
                                       .on_filled = on_filled,
                                       .data = discovery});
}

Discovery *discovery_new(Registry *registry, Watcher *watcher, const Options *options,
                         const DiscoveryListener *listener) {
    Discovery *discovery = g_new(Discovery, 1);
    *discovery = (Discovery){.registry = registry,
                             .watcher = watcher,
                             .options = options,
                             .listener = *listener,
                             .begun_at = G_MAXINT64,
                             .links = g_hash_table_new(g_str_hash, g_str_equal)};
    discovery->clusters =
        watch(discovery, "shoot-clusters", QUERY(KIND_GARDENER_CLUSTER, .page_size = CLUSTERS_PER_PAGE));
    discovery->namespaces = watch(discovery, "namespaces", QUERY(KIND_NAMESPACE));
    discovery->deployments = watch(discovery, "other-deployments", QUERY(KIND_DEPLOYMENT, .name = KEEPER_NAME));
    discovery->leases = watch(discovery, "other-leases", QUERY(KIND_LEASE, .name = KEEPER_NAME, .parse = parse_lease));
    discovery->access =
        watch(discovery, "access-secrets", QUERY(KIND_SECRET, .name = ACCESS_SECRET, .parse = provision_parse));
    discovery->objects =
        watch(discovery, "object-secrets", QUERY(KIND_SECRET, .name = OBJECTS_SECRET, .parse = provision_parse));
    discovery->resources = watch(discovery, "managedresources", QUERY(KIND_MANAGED_RESOURCE, .name = KEEPER_NAME));
    return discovery;
}

static void stop_link(G_GNUC_UNUSED void *namespace, void *link, G_GNUC_UNUSED void *data) {
    kube_client_stop(link_shoot(link)->target);
}

void discovery_stop(Discovery *discovery) {
    HOLD(&discovery->lock);
    discovery->is_stopped = true;
    g_hash_table_foreach(discovery->links, stop_link, NULL);
}

void discovery_free(Discovery *discovery) {
    g_hash_table_unref(discovery->links);
    g_free(discovery);
}
