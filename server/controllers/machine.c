/* Reconciles a Machine: its stamps, then its preservation. An orphan goes on to orphan.c. */
#include "handlers/reconcile/machine.h"

#include "handlers/reconcile/orphan.h"
#include "handlers/reconcile/preservation.h"
#include "handlers/reconcile/wake.h"
#include "server/controllers/mcm.h"

/* Sets `done` after a write, whose own event brings the Machine back here. */
static bool keep_stamps(Mcm *mcm, const Machine *machine, const MachineClass *class, bool *done, GError **error) {
    if (class && wake_last_seen(machine, class) > class->stamp)
        loop_enqueue(&mcm->class, class->meta.namespace, class->meta.name, "machine-ahead");
    g_auto(Plan) plan = {0};
    if (!machine->paused)
        wake_decide(machine, class, &plan);
    *done = actor_advances(mcm->actor, &plan);
    if (plan.writes && !actor_apply(mcm->actor, &machine->meta, &plan, error))
        return false;
    if (class && plan.reason == REASON_CLASS_CHANGED && *done) {
        g_autofree char *message =
            g_strdup_printf("Waking MCM for the Machines of generation %s", integer_format(class->stamp).text);
        actor_report(mcm->actor, &class->meta, "MachinesWoken", false, message);
    }
    return true;
}

/* Reads the Node between two equal readings of the Machine, so that the pair was true at one moment. */
static bool read_live(Mcm *mcm, const Work *work, Machine **machine, Node **node, GError **error) {
    const Query *query = QUERY(KIND_MACHINE, work->namespace, work->name);
    if (!kube_get(mcm->clusters->control, query, machine, error))
        return false;
    if (!*machine || !*(*machine)->node_name || !mcm->clusters->target)
        return true;
    g_autoptr(Machine) again = NULL;
    if (!kube_get(mcm->clusters->target, QUERY(KIND_NODE, .name = (*machine)->node_name), node, error) ||
        !kube_get(mcm->clusters->control, query, &again, error))
        return false;
    return (again && g_str_equal(again->meta.resource_version, (*machine)->meta.resource_version)) ||
           kube_fail(error, KUBE_ERROR_CONFLICT, "the Machine changed while its Node was read");
}

static bool reconcile_live(Mcm *mcm, const MachineClass *class, Work *work, GError **error) {
    for (int step = 0; step < MAX_STEPS; step++) {
        g_autoptr(Machine) machine = NULL;
        g_autoptr(Node) node = NULL;
        g_auto(Plan) plan = {0};
        if (!read_live(mcm, work, &machine, &node, error))
            return false;
        if (!machine)
            return true;
        machine_decide(machine, class, node, mcm->policy, g_get_real_time(), &plan);
        if (!actor_apply(mcm->actor, &machine->meta, &plan, error))
            return false;
        actor_schedule(&plan, work);
        if (!actor_advances(mcm->actor, &plan))
            return true;
    }
    return actor_fail_to_settle(error);
}

static bool reconcile_cached(Mcm *mcm, const Machine *machine, const MachineClass *class, Work *work, GError **error) {
    g_autoptr(Node) node = mcm->nodes ? store_get(mcm->nodes, "", machine->node_name) : NULL;
    if (!machine->paused && preservation_is_at_stake(machine, node)) {
        if (!mcm_enter_target(mcm, work))
            return true;
        bool reconciled = reconcile_live(mcm, class, work, error);
        mcm_leave_target(mcm);
        return reconciled;
    }
    g_auto(Plan) plan = {0};
    machine_decide(machine, class, node, mcm->policy, g_get_real_time(), &plan);

    /* A class that was created a moment ago may not be in the cache yet. */
    g_autoptr(MachineClass) live = NULL;
    if (plan.reason == REASON_CLASS_MISSING && !actor_has_reported(mcm->actor, &machine->meta, &plan) &&
        !kube_get(mcm->clusters->control, QUERY(KIND_MACHINE_CLASS, work->namespace, machine->class_name), &live,
                  error))
        return false;
    return live || actor_apply(mcm->actor, &machine->meta, &plan, error);
}

bool machine_reconcile(void *data, Work *work, GError **error) {
    Mcm *mcm = data;
    if (!mcm_is_ready(mcm))
        return true;
    g_autoptr(Machine) machine = store_get(mcm->machines, work->namespace, work->name);
    g_autoptr(MachineClass) class = machine ? store_get(mcm->classes, work->namespace, machine->class_name) : NULL;
    bool orphan = machine && (orphan_is_ours(machine, class) || (machine_awaits_mcm(machine) && machine->orphan_since));
    if (!orphan && orphan_table_remove(mcm->orphans, work->namespace, work->name))
        mcm_request_sweep(mcm, &mcm->stand_in_sweep, "orphan-ended");
    if (!machine) {
        actor_forget(mcm->actor, KIND_MACHINE, work->namespace, work->name);
        return true;
    }
    bool done;
    if (!keep_stamps(mcm, machine, class, &done, error))
        return false;
    return done ||
           (orphan ? orphan_reconcile(mcm, machine, work, error) : reconcile_cached(mcm, machine, class, work, error));
}
