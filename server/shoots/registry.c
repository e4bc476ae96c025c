#include "server/shoots/registry.h"

Registry *registry_new(const Clusters *clusters, const Caches *caches) {
    Registry *registry =
        NEW(Registry, .clusters = clusters, .caches = caches,
            .shoots = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)shoot_unref));
    gone_machines_init(&registry->gone);
    class_moves_init(&registry->class_moves);
    if (*clusters->policy.namespace)
        registry->only = registry_get(registry, clusters->policy.namespace);
    return registry;
}

void registry_free(Registry *registry) {
    g_clear_pointer(&registry->only, shoot_unref);
    g_hash_table_unref(registry->shoots);
    gone_machines_clear(&registry->gone);
    class_moves_clear(&registry->class_moves);
    record_key_clear(&registry->record_key);
    g_free(registry);
}

Shoot *registry_get(Registry *registry, const char *namespace) {
    HOLD(&registry->lock);
    Shoot *shoot = g_hash_table_lookup(registry->shoots, namespace);
    if (shoot)
        return shoot_ref(shoot);
    shoot = shoot_new(namespace, registry->clusters, registry->caches, &registry->lease_wanted);
    if (registry->clusters->policy.seed)
        return shoot;
    g_hash_table_insert(registry->shoots, shoot->namespace, shoot);
    return shoot_ref(shoot);
}

Shoot *registry_find(Registry *registry, const char *namespace) {
    HOLD(&registry->lock);
    Shoot *shoot = g_hash_table_lookup(registry->shoots, namespace);
    return shoot ? shoot_ref(shoot) : NULL;
}

bool registry_serves(Registry *registry, const char *namespace) {
    const Policy *policy = &registry->clusters->policy;
    if (!policy->seed)
        return *namespace && (!*policy->namespace || g_str_equal(policy->namespace, namespace));
    HOLD(&registry->lock);
    return g_hash_table_contains(registry->shoots, namespace);
}

void registry_add(Registry *registry, Shoot *shoot) {
    HOLD(&registry->lock);
    g_hash_table_insert(registry->shoots, shoot->namespace, shoot_ref(shoot));
}

void registry_remove(Registry *registry, const Shoot *shoot) {
    HOLD(&registry->lock);
    g_hash_table_remove(registry->shoots, shoot->namespace);
}

GPtrArray *registry_list(Registry *registry, const char *namespace) {
    GPtrArray *list = g_ptr_array_new_with_free_func((GDestroyNotify)shoot_unref);
    if (*namespace) {
        g_ptr_array_add(list, registry_get(registry, namespace));
        return list;
    }
    HOLD(&registry->lock);
    EACH_IN_TABLE (Shoot, shoot, registry->shoots)
        g_ptr_array_add(list, shoot_ref(shoot));
    return list;
}

void registry_for_each(Registry *registry, void (*visit)(Shoot *shoot)) {
    EACH_OF (Shoot, shoot, registry_list(registry, ""))
        visit(shoot);
}

static gboolean is_unused(G_GNUC_UNUSED void *namespace, void *shoot, G_GNUC_UNUSED void *data) {
    return shoot_is_unused(shoot);
}

void registry_prune(Registry *registry) {
    HOLD(&registry->lock);
    g_hash_table_foreach_remove(registry->shoots, is_unused, NULL);
}

guint registry_count(Registry *registry) {
    HOLD(&registry->lock);
    return g_hash_table_size(registry->shoots);
}
