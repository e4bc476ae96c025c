/* Deletes a shoot's snapshots whose fingerprint no class and no Machine has any more. */
#include "handlers/reconcile/sweep.h"
#include "server/controllers/keeper.h"

static void spare_those_used_by(void *candidates, void *view) {
    GPtrArray *snapshots = candidates;
    for (guint i = snapshots->len; i-- > 0;)
        if (sweep_snapshot_is_used_by(snapshots->pdata[i], view))
            g_ptr_array_remove_index_fast(snapshots, i);
    object_unref(view);
}

static GPtrArray *unused_in_cache(const Shoot *shoot) {
    const Caches *caches = shoot->caches;
    GPtrArray *snapshots = store_all(caches->snapshots);
    for (guint i = snapshots->len; i-- > 0;) {
        const Snapshot *snapshot = snapshots->pdata[i];
        if (!sweep_may_remove_snapshot(snapshot, &shoot->policy) ||
            store_count(caches->machines, BY_FINGERPRINT, shoot->namespace, snapshot->fingerprint.hex, 1))
            g_ptr_array_remove_index_fast(snapshots, i);
    }
    g_autoptr(GPtrArray) classes = store_in(caches->classes, shoot->namespace);
    for (guint i = 0; i < classes->len; i++)
        spare_those_used_by(snapshots, object_ref(classes->pdata[i]));
    return snapshots;
}

bool snapshot_sweep_reconcile(void *data, Work *work, GError **error) {
    Keeper *keeper = data;
    if (!caches_are_ready(keeper->caches))
        return true;
    g_autoptr(Shoot) shoot = registry_get(keeper->actor->registry, work->namespace);
    g_autoptr(GPtrArray) unused = unused_in_cache(shoot);
    /* Classes first: a fingerprint passes from a class to a Machine, never back. */
    const Kind users[] = {KIND_MACHINE_CLASS, KIND_MACHINE};
    for (size_t i = 0; i < G_N_ELEMENTS(users) && unused->len; i++)
        if (!kube_list_each(shoot->control, QUERY(users[i], shoot->namespace), spare_those_used_by, unused, NULL,
                            error))
            return false;
    bool all_removed = true;
    for (guint i = 0; i < unused->len; i++) {
        g_auto(Plan) plan = {0};
        plan_step(&plan, write_delete(unused->pdata[i]));
        plan_because(&plan, REASON_SNAPSHOT_REMOVED, "Deleting it: no class or Machine has its fingerprint");
        all_removed &= actor_apply(keeper->actor, shoot, unused->pdata[i], &plan, work, all_removed ? error : NULL);
    }
    return all_removed;
}
