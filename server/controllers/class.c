/* Reconciles a MachineClass: its stamp and its snapshot. */
#include "handlers/reconcile/class.h"
#include "handlers/reconcile/wake.h"
#include "server/controllers/mcm.h"

static bool repair_stamp(Mcm *mcm, const MachineClass *class, GError **error) {
    g_autoptr(GPtrArray) machines = store_find(mcm->machines, BY_CLASS, class->meta.namespace, class->meta.name);
    gint64 highest_seen = 0;
    for (guint i = 0; i < machines->len; i++)
        highest_seen = MAX(highest_seen, wake_last_seen(machines->pdata[i], class));
    g_auto(Plan) plan = {0};
    class_decide_stamp(class, highest_seen, &plan);
    return !plan.writes || actor_apply(mcm->actor, &class->meta, &plan, error);
}

static bool keep_snapshot(Mcm *mcm, const MachineClass *class, GError **error) {
    const char *namespace = mcm->policy->state_namespace;
    g_autofree char *name = snapshot_name(class->meta.namespace, class->fingerprint.hex);
    g_autoptr(Snapshot) snapshot = store_get(mcm->snapshots, namespace, name);
    if (!snapshot && !kube_get(mcm->clusters->control, QUERY(KIND_CONFIG_MAP, namespace, name, .parse = snapshot_parse),
                               &snapshot, error))
        return false;
    g_auto(Plan) plan = {0};
    g_autoptr(GError) failure = NULL;
    class_decide_snapshot(class, snapshot, mcm->policy, &plan);
    if (plan.reason == REASON_SETTLED || actor_apply(mcm->actor, &class->meta, &plan, &failure))
        return true;
    bool terminating = kube_error_is(failure, KUBE_ERROR_NAMESPACE_TERMINATING);
    if (kube_error_is_refusal(failure))
        actor_report(mcm->actor, &class->meta,
                     reason_name(terminating ? REASON_NAMESPACE_TERMINATING : REASON_REQUEST_FAILED), true,
                     failure->message);
    if (terminating)
        return true;
    g_propagate_error(error, g_steal_pointer(&failure));
    return false;
}

bool class_reconcile(void *data, Work *work, GError **error) {
    Mcm *mcm = data;
    g_autoptr(MachineClass) class = store_get(mcm->classes, work->namespace, work->name);
    g_autoptr(MachineClass) lost = store_get(mcm->unsaved, work->namespace, work->name);
    if (lost && !keep_snapshot(mcm, lost, error) && !class)
        return false;
    g_clear_error(error);
    if (lost)
        store_remove(mcm->unsaved, lost);
    if (!class)
        actor_forget(mcm->actor, KIND_MACHINE_CLASS, work->namespace, work->name);
    if (!class || class->stand_in || !mcm_is_ready(mcm))
        return true;
    /* Neither may keep the other from being done. */
    bool kept = keep_snapshot(mcm, class, error);
    return repair_stamp(mcm, class, kept ? error : NULL) && kept;
}
