#include "server/shoots/shoot.h"

#include "server/base/metrics.h"

Shoot *shoot_new(const char *namespace, const Clusters *clusters, const Caches *caches, Sleeper *poller) {
    Shoot *shoot = g_new(Shoot, 1);
    char *name = g_strdup(namespace);
    Policy policy = clusters->policy;
    policy.namespace = name;
    if (policy.seed)
        policy.state_namespace = name;
    *shoot = (Shoot){.namespace = name,
                     .client = {name, policy, caches, clusters->control, .target = clusters->target},
                     .mcm = {name, policy.mcm_lease, .poller = poller},
                     .manager = {name, policy.mcm_manager_lease, .poller = poller},
                     .node_watch = &shoot->client.watch,
                     .mode = policy.seed ? MODE_OFF : mode_by_label("", &policy),
                     .data = g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    g_atomic_ref_count_init(&shoot->references);
    return shoot;
}

Shoot *shoot_ref(Shoot *shoot) {
    g_atomic_ref_count_inc(&shoot->references);
    return shoot;
}

static void clear_data(void *type, void *data, G_GNUC_UNUSED void *unused) { ((ShootDataType *)type)->clear(data); }

void shoot_unref(Shoot *shoot) {
    if (!g_atomic_ref_count_dec(&shoot->references))
        return;
    g_hash_table_foreach(shoot->data, clear_data, NULL);
    g_hash_table_unref(shoot->data);
    mcm_liveness_clear(&shoot->mcm);
    mcm_liveness_clear(&shoot->manager);
    shoot_client_clear(&shoot->client);
    if (shoot->own_config) {
        store_free(shoot->client.nodes);
        kube_client_free(shoot->client.target);
        kubeconfig_free(shoot->own_config);
    }
    metrics_drop_shoot(METRIC_ACTIONS, shoot->namespace);
    g_free(shoot->namespace);
    g_free(shoot);
}

void *shoot_data(Shoot *shoot, const ShootDataType *type) {
    HOLD(&shoot->lock);
    void *data = g_hash_table_lookup(shoot->data, type);
    if (data)
        return data;
    g_hash_table_insert(shoot->data, (void *)type, data = g_malloc0(type->size));
    if (type->init)
        type->init(data);
    return data;
}

static gboolean is_needed(void *type, void *data, G_GNUC_UNUSED void *unused) {
    return !((ShootDataType *)type)->is_empty(data);
}

bool shoot_is_unused(Shoot *shoot) {
    if (!g_atomic_ref_count_compare(&shoot->references, 1))
        return false;
    g_autoptr(GPtrArray) machines = store_in(shoot->client.caches->machines, shoot->namespace);
    HOLD(&shoot->lock);
    return !machines->len && !mcm_liveness_interval(&shoot->manager) &&
           !g_hash_table_find(shoot->data, is_needed, NULL);
}
