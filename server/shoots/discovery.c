#include "server/shoots/discovery.h"

#include "server/base/log.h"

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
    ViewBuilder builder = view_begin(&seen.meta, sizeof seen, kind, &metadata);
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

ShootStatus discovery_status(const Discovery *discovery, const char *namespace, const GardenerCluster *const *cluster) {
    g_autoptr(GardenerCluster) cached = store_get(discovery->clusters, "", namespace);
    g_autoptr(Namespace) labelled = store_get(discovery->namespaces, "", namespace);
    g_autoptr(Provision) access = store_get(discovery->access, namespace, ACCESS_SECRET);
    g_autoptr(Provision) resource = store_get(discovery->resources, namespace, KEEPER_NAME);
    ShootStatusFacts facts = {cluster ? *cluster : cached, labelled, has_own_instance(discovery, namespace), access,
                              resource};
    return shoot_status_decide(&facts, &discovery->registry->clusters->policy);
}

/* This and the next two are for under the lock. */
static void drop(Discovery *discovery, ShootConnection *connection, const char *cause) {
    g_autoptr(Shoot) shoot = shoot_ref(shoot_connection_shoot(connection));
    log_line(LOG_INFO, shoot->namespace, "ShootLeft", "No longer serving the namespace, since %s", cause);
    registry_remove(discovery->registry, shoot);
    g_hash_table_remove(discovery->connections, shoot->namespace);
    shoot_connection_end(connection);
    discovery->listener.on_loss(discovery->listener.data, shoot);
}

/* Returns whether its mode or state has changed. */
static bool refresh(Discovery *discovery, const char *namespace) {
    ShootStatus status = discovery_status(discovery, namespace, NULL);
    ShootConnection *connection = g_hash_table_lookup(discovery->connections, namespace);
    if (status.mode == MODE_OFF) {
        if (connection && status.has_gone)
            discovery->listener.on_gone(discovery->listener.data, shoot_connection_shoot(connection));
        if (connection)
            drop(discovery, connection, status.why_off);
        return connection != NULL;
    }
    bool is_new = !connection;
    if (is_new)
        connection = shoot_connection_new(namespace, discovery->registry, discovery->watcher, discovery->options,
                                          &discovery->listener);
    Shoot *shoot = shoot_connection_shoot(connection);
    shoot->is_migrating = status.is_migrating;
    shoot->is_lowered = status.is_lowered;
    bool has_changed = atomic_exchange(&shoot->mode, status.mode) != status.mode;
    has_changed |= atomic_exchange(&shoot->state, status.state) != status.state || is_new;
    g_autoptr(Provision) access = store_get(discovery->access, namespace, ACCESS_SECRET);
    shoot_connection_follow(connection, status.connects && discovery->watches_nodes ? access : NULL);
    if (is_new) {
        g_hash_table_insert(discovery->connections, shoot->namespace, connection);
        registry_add(discovery->registry, shoot);
    }
    if (has_changed) {
        log_line(LOG_INFO, namespace, "ShootServed", "Serving the namespace in %s mode; its shoot is %s",
                 mode_name(status.mode), shoot_state_name(status.state));
        discovery->listener.on_status(discovery->listener.data, shoot);
    }
    return has_changed;
}

static void refresh_all(Discovery *discovery) {
    EACH_OF (const Object, namespace, store_all(discovery->namespaces)) {
        const char *name = namespace->name;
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
    ShootConnection *connection = g_hash_table_lookup(discovery->connections, namespace);
    if (connection && now && object->kind == KIND_MANAGED_RESOURCE && ((const Provision *)now)->is_applied &&
        !(old && ((const Provision *)old)->is_applied))
        shoot_connection_retry(connection); /* we have our rights now */
}

static void on_namespace(void *discovery, const void *before, const void *after) {
    const Namespace *old = before, *now = after;
    if (now && !mode_label_is_valid(now->mode) && !(old && g_str_equal(old->mode, now->mode)))
        log_line(LOG_ERROR, now->meta.name, "InvalidMode",
                 "The label " LABEL_MODE " is \"%s\", and not enforce, observe or off; that counts as observe",
                 now->mode);
    on_object(discovery, old, now);
}

static void on_filled(void *data, G_GNUC_UNUSED Kind kind) {
    Discovery *discovery = data;
    HOLD(&discovery->lock);
    if (!may_refresh(discovery))
        return;
    refresh_all(discovery);
    discovery->begun_at = g_get_monotonic_time();
}

bool discovery_has_begun(const Discovery *discovery) { return discovery->begun_at != G_MAXINT64; }

static void refuse_greediest(const Discovery *discovery) {
    g_autoptr(GPtrArray) accounts = g_ptr_array_new();
    EACH_IN_TABLE (const ShootConnection, connection, discovery->connections)
        g_ptr_array_add(accounts, shoot_account(&shoot_connection_shoot(connection)->client));
    memory_budget_refuse_greediest(accounts);
}

/* No event tells that a Lease has run out. */
void discovery_tick(Discovery *discovery, bool watches_nodes) {
    HOLD(&discovery->lock);
    bool has_changed = discovery->watches_nodes != watches_nodes;
    discovery->watches_nodes = watches_nodes;
    if (!may_refresh(discovery))
        return;
    if (has_changed)
        refresh_all(discovery);
    refuse_greediest(discovery);
    EACH_IN_TABLE (ShootConnection, connection, discovery->connections)
        shoot_connection_tick(connection);
    EACH_OF (const SeenLease, lease, store_all(discovery->leases)) {
        const char *namespace = lease->meta.namespace;
        if (lease->held_until && !g_hash_table_contains(discovery->connections, namespace) &&
            refresh(discovery, namespace))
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
    Discovery *discovery =
        NEW(Discovery, .registry = registry, .watcher = watcher, .options = options, .listener = *listener,
            .begun_at = G_MAXINT64, .connections = g_hash_table_new(g_str_hash, g_str_equal));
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

void discovery_stop(Discovery *discovery) {
    HOLD(&discovery->lock);
    discovery->is_stopped = true;
    EACH_IN_TABLE (const ShootConnection, connection, discovery->connections)
        kube_client_stop(shoot_connection_shoot(connection)->client.target);
}

void discovery_free(Discovery *discovery) {
    g_hash_table_unref(discovery->connections);
    g_free(discovery);
}
