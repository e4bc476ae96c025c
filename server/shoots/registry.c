#include "server/shoots/registry.h"

Registry *registry_new(const Clusters *clusters, const Caches *caches) {
    Registry *registry = g_new(Registry, 1);
    *registry = (Registry){.clusters = clusters,
                           .caches = caches,
                           .shoots = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)shoot_unref)};
    if (*clusters->policy.namespace)
        registry->only = registry_get(registry, clusters->policy.namespace);
    return registry;
}

void registry_free(Registry *registry) {
    g_clear_pointer(&registry->only, shoot_unref);
    g_hash_table_unref(registry->shoots);
    tickets_clear(&registry->tickets);
    gone_machines_clear(&registry->gone);
    g_free(registry);
}

Shoot *registry_get(Registry *registry, const char *namespace) {
    HOLD(&registry->lock);
    Shoot *shoot = g_hash_table_lookup(registry->shoots, namespace);
    if (shoot)
        return shoot_ref(shoot);
    shoot = shoot_new(namespace, registry->clusters, registry->caches, &registry->tickets);
    if (shoot->policy.seed) { /* it has just gone, so what is under way must come to nothing */
        shoot->policy.observe = true;
        return shoot;
    }
    g_hash_table_insert(registry->shoots, shoot->namespace, shoot);
    return shoot_ref(shoot);
}

Shoot *registry_find(Registry *registry, const char *namespace) {
    HOLD(&registry->lock);
    Shoot *shoot = g_hash_table_lookup(registry->shoots, namespace);
    return shoot ? shoot_ref(shoot) : NULL;
}

void registry_add(Registry *registry, Shoot *shoot) {
    HOLD(&registry->lock);
    g_hash_table_insert(registry->shoots, shoot->namespace, shoot_ref(shoot));
}

void registry_remove(Registry *registry, const Shoot *shoot) {
    HOLD(&registry->lock);
    g_hash_table_remove(registry->shoots, shoot->namespace);
}

static void collect(G_GNUC_UNUSED void *namespace, void *shoot, void *list) { g_ptr_array_add(list, shoot_ref(shoot)); }

GPtrArray *registry_list(Registry *registry) {
    GPtrArray *list = g_ptr_array_new_with_free_func((GDestroyNotify)shoot_unref);
    HOLD(&registry->lock);
    g_hash_table_foreach(registry->shoots, collect, list);
    return list;
}

static gboolean is_idle(G_GNUC_UNUSED void *namespace, void *value, G_GNUC_UNUSED void *data) {
    Shoot *shoot = value;
    bool has_no_class = ledger_prune(&shoot->ledger, g_get_monotonic_time());
    bool is_probed = g_str_equal(shoot->namespace, shoot->policy.own_namespace);
    return has_no_class && !is_probed && shoot->references == 1 && !shoot->may_have_placeholders &&
           deletions_are_none(&shoot->deletions) && !interlock_interval(&shoot->interlock);
}

void registry_prune(Registry *registry) {
    HOLD(&registry->lock);
    g_hash_table_foreach_remove(registry->shoots, is_idle, NULL);
}

guint registry_count(Registry *registry) {
    HOLD(&registry->lock);
    return g_hash_table_size(registry->shoots);
}
