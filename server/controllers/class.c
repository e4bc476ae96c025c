/* Reconciles a MachineClass: its stamp and its snapshot. */
#include "handlers/reconcile/class.h"

#include "handlers/reconcile/wake.h"
#include "server/controllers/keeper.h"

static bool repair_stamp(Keeper *keeper, Shoot *shoot, const MachineClass *class, Work *work, GError **error) {
    g_autoptr(GPtrArray) machines = store_find(keeper->caches->machines, BY_CLASS, shoot->namespace, class->meta.name);
    gint64 highest_seen = 0;
    for (guint i = 0; i < machines->len; i++)
        highest_seen = MAX(highest_seen, wake_last_seen(machines->pdata[i], class));
    g_auto(Plan) plan = {0};
    class_decide_stamp(class, highest_seen, &plan);
    if (!plan.write)
        return true;
    return actor_apply(keeper->actor, shoot, &class->meta, &plan, work, error);
}

static bool keep_snapshot(Keeper *keeper, Shoot *shoot, const MachineClass *class, Work *work, GError **error) {
    const char *namespace = shoot->policy.state_namespace;
    g_autofree char *name = snapshot_name(shoot->namespace, class->fingerprint.hex);
    g_autoptr(Snapshot) snapshot = store_get(keeper->caches->snapshots, namespace, name);
    if (!snapshot && !shoot_read(shoot, QUERY(KIND_SNAPSHOT, namespace, name), &snapshot, error))
        return false;
    if (snapshot && snapshot->state == SNAPSHOT_SOUND)
        return true;
    g_auto(Plan) plan = {0};
    g_autoptr(GError) failure = NULL;
    class_decide_snapshot(class, snapshot, &shoot->policy, &plan);
    if (actor_apply(keeper->actor, shoot, &class->meta, &plan, work, &failure))
        return true;
    bool terminating = kube_error_is(failure, KUBE_ERROR_NAMESPACE_TERMINATING);
    if (kube_error_is_refusal(failure))
        reporter_tell_state(&keeper->actor->reporter, shoot, &class->meta,
                            terminating ? REASON_NAMESPACE_TERMINATING : REASON_REQUEST_FAILED, failure->message);
    if (terminating)
        return true;
    g_propagate_error(error, g_steal_pointer(&failure));
    return false;
}

bool class_reconcile(void *data, Work *work, GError **error) {
    Keeper *keeper = data;
    g_autoptr(Shoot) shoot = registry_get(keeper->actor->registry, work->namespace);
    g_autoptr(MachineClass) class = shoot_recall(shoot, KIND_MACHINE_CLASS, work->name);
    g_autoptr(MachineClass) lost = store_get(keeper->unsaved, work->namespace, work->name);
    if (lost) {
        /* A namesake that has come since gives the Machines its own fingerprint, and must not be held up. */
        bool saved = keep_snapshot(keeper, shoot, lost, work, class ? NULL : error);
        if (!saved && !class)
            return false;
        store_remove(keeper->unsaved, lost);
    }
    if (!class)
        reporter_forget(&keeper->actor->reporter, KIND_MACHINE_CLASS, work->namespace, work->name);
    if (!class || class->stand_in || !caches_are_ready(keeper->caches))
        return true;
    /* Neither may keep the other from being done. */
    bool kept = keep_snapshot(keeper, shoot, class, work, error);
    bool repaired = repair_stamp(keeper, shoot, class, work, kept ? error : NULL);
    return kept && repaired;
}
