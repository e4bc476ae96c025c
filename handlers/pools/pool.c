#include "handlers/pools/pool.h"

#include <string.h>

#define MCM_START MINUTE /* each half of a new MCM first waits for the last one's Lease to run out */

void pool_free(void *data) {
    Pool *pool = data;
    g_ptr_array_unref(pool->sets);
    g_ptr_array_unref(pool->members);
    finding_clear(&pool->finding);
    g_free(pool);
}

bool pool_member_is_ready(const Examined *member) {
    Reason reason = examined_reason(member);
    return !member->machine->meta.deleted_at && g_strv_contains(KEYS("Running", "Available"), member->machine->phase) &&
           !(member->node && member->node->broken_since) && reason != REASON_UNHEALTHY &&
           reason != REASON_NODE_MISSING && reason != REASON_NODE_OF_ANOTHER_VM;
}

/* Only MCM can compare two templates, since it spells them in its own way. But a class's name is enough to tell. */
static void count(Pool *pool) {
    gint64 of_other_class = 0;
    EACH (const Examined, member, pool->members) {
        bool is_live = !member->machine->meta.deleted_at;
        pool->live += is_live;
        pool->deleting += !is_live;
        pool->ready += pool_member_is_ready(member);
        of_other_class += is_live && !g_str_equal(member->machine->class_name, pool->group->class_name);
    }
    bool rolls = pool->group->meta.kind == KIND_MACHINE_DEPLOYMENT;
    gint64 outdated = rolls ? MAX(of_other_class, pool->group->outdated - pool->deleting) : 0;
    pool->up_to_date = MAX(pool->live - outdated, 0);
}

static Pool *add_pool(GPtrArray *pools, const MachineGroup *group) {
    Pool *pool =
        NEW(Pool, group, g_ptr_array_new(), g_ptr_array_new(), .desired = group->meta.deleted_at ? 0 : group->replicas);
    g_ptr_array_add(pools, pool);
    return pool;
}

static int by_name(const void *a, const void *b) {
    return strcmp((*(const Pool *const *)a)->group->meta.name, (*(const Pool *const *)b)->group->meta.name);
}

GPtrArray *pools_assemble(GPtrArray *groups, GPtrArray *examined) {
    GPtrArray *pools = g_ptr_array_new_with_free_func(pool_free);
    g_autoptr(GHashTable) by_deployment = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) by_set = g_hash_table_new(g_str_hash, g_str_equal);
    EACH (const MachineGroup, group, groups)
        if (group->meta.kind == KIND_MACHINE_DEPLOYMENT)
            g_hash_table_insert(by_deployment, (char *)group->meta.name, add_pool(pools, group));
    EACH (MachineGroup, set, groups) {
        if (set->meta.kind != KIND_MACHINE_SET)
            continue;
        Pool *pool = g_hash_table_lookup(by_deployment, set->deployment);
        pool = pool ? pool : add_pool(pools, set);
        g_ptr_array_add(pool->sets, set);
        g_hash_table_insert(by_set, (char *)set->meta.name, pool);
    }
    EACH (Examined, one, examined) {
        Pool *pool = g_hash_table_lookup(by_set, one->machine->set);
        if (pool)
            g_ptr_array_add(pool->members, one);
    }
    EACH (Pool, pool, pools)
        count(pool);
    g_ptr_array_sort(pools, by_name);
    return pools;
}

bool pool_is_outdated(const Pool *pool) { return pool->up_to_date < pool->live; }

bool pool_lacks_machines(const Pool *pool) { return pool_is_short(pool) || pool_is_outdated(pool); }

bool pool_is_unseen(const Pool *pool) { return pool->desired && !pool->group->is_observed; }

bool pool_is_settled(const Pool *pool) {
    return pool->ready == pool->desired && pool->live == pool->desired && !pool->deleting && !pool_is_outdated(pool) &&
           !pool_is_unseen(pool) && !pool->group->meta.deleted_at;
}

const MachineGroup *pool_newest_set(const Pool *pool) {
    const MachineGroup *newest = NULL;
    EACH (const MachineGroup, set, pool->sets)
        if (!newest || set->revision > newest->revision)
            newest = set;
    return newest;
}

const char *pool_old_class(const Pool *pool) {
    EACH (const Examined, member, pool_is_outdated(pool) ? pool->members : NULL)
        if (!member->machine->meta.deleted_at && !g_str_equal(member->machine->class_name, pool->group->class_name))
            return member->machine->class_name;
    return NULL;
}

bool pools_can_do_without_mcm(GPtrArray *groups, GPtrArray *machines, gint64 now) {
    EACH (const Machine, machine, machines)
        if (*machine->phase || machine->meta.deleted_at || now >= machine->meta.created_at + MCM_START)
            return false;
    EACH (const MachineGroup, group, groups)
        if (group->replicas && now >= group->changed_at + MCM_START)
            return false;
    return !machines->len || groups->len;
}
