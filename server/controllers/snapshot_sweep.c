/* Deletes the snapshots whose fingerprint no class and no Machine has any more. */
#include "handlers/reconcile/sweep.h"
#include "server/controllers/mcm.h"

static void spare_those_used_by(void *candidates, void *view) {
    GPtrArray *snapshots = candidates;
    for (guint i = snapshots->len; i-- > 0;)
        if (sweep_snapshot_is_used_by(snapshots->pdata[i], view))
            g_ptr_array_remove_index_fast(snapshots, i);
    object_unref(view);
}

static GPtrArray *unused_in_cache(Mcm *mcm) {
    GPtrArray *snapshots = store_all(mcm->snapshots);
    for (guint i = snapshots->len; i-- > 0;) {
        const Snapshot *snapshot = snapshots->pdata[i];
        if (!sweep_may_remove_snapshot(snapshot, mcm->policy) ||
            store_count(mcm->machines, BY_FINGERPRINT, snapshot->class_namespace, snapshot->fingerprint.hex, 1))
            g_ptr_array_remove_index_fast(snapshots, i);
    }
    g_autoptr(GPtrArray) classes = store_all(mcm->classes);
    for (guint i = 0; i < classes->len; i++)
        spare_those_used_by(snapshots, object_ref(classes->pdata[i]));
    return snapshots;
}

bool snapshot_sweep_reconcile(void *data, Work *work, GError **error) {
    Mcm *mcm = data;
    if (!mcm_is_ready(mcm))
        return true;
    g_autoptr(GPtrArray) unused = unused_in_cache(mcm);
    /* Classes first: a fingerprint passes from a class to a Machine, never back. */
    const Kind users[] = {KIND_MACHINE_CLASS, KIND_MACHINE};
    for (size_t i = 0; i < G_N_ELEMENTS(users) && unused->len; i++)
        if (!kube_list_each(mcm->clusters->control, QUERY(users[i], work->namespace), spare_those_used_by, unused, NULL,
                            error))
            return false;
    for (guint i = 0; i < unused->len; i++) {
        g_auto(Plan) plan = {0};
        plan_delete(&plan, unused->pdata[i]);
        plan_because(&plan, REASON_SNAPSHOT_REMOVED, "Deleting it: no class or Machine has its fingerprint");
        if (!actor_apply(mcm->actor, unused->pdata[i], &plan, error))
            return false;
    }
    return true;
}
