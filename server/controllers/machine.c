/* Reconciles a Machine: its stamps, then its preservation. One that is deleting goes on to deletion.c. */
#include "handlers/reconcile/machine.h"

#include "handlers/reconcile/preservation.h"
#include "handlers/reconcile/wake.h"
#include "server/controllers/keeper.h"

void machine_tell_wake(Keeper *keeper, Shoot *shoot, const MachineClass *class) {
    g_autofree char *message =
        g_strdup_printf("Waking MCM for the Machines of generation %s", integer_format(class->stamp).text);
    reporter_tell_state(&keeper->actor->reporter, shoot, &class->meta, REASON_MACHINES_WOKEN, message);
}

/* Sets `done` after a write, whose own event brings the Machine back here. */
static bool keep_stamps(Keeper *keeper, Shoot *shoot, const Machine *machine, const MachineClass *class, Work *work,
                        bool *done, GError **error) {
    g_auto(Edition) edition = ledger_edition_for(&shoot->ledger, machine, class);
    g_auto(Plan) plan = {0};
    wake_decide(machine, class != NULL, &edition, &plan);
    if (!plan.write)
        return true;
    if (!actor_apply(keeper->actor, shoot, &machine->meta, &plan, work, error))
        return false;
    *done = actor_advances(shoot, &plan);
    if (*done && plan.wakes_for_class)
        machine_tell_wake(keeper, shoot, edition.class);
    return true;
}

/* Reads the Node between two equal readings of the Machine, so that the pair was true at one moment. */
static bool read_live(Shoot *shoot, const char *name, Machine **machine, Node **node, GError **error) {
    const Query *query = QUERY(KIND_MACHINE, shoot->namespace, name);
    if (!shoot_read(shoot, query, machine, error))
        return false;
    if (!*machine || !*(*machine)->node_name || !shoot->target)
        return true;
    g_autoptr(Machine) again = NULL;
    if (!shoot_read(shoot, QUERY(KIND_NODE, .name = (*machine)->node_name), node, error) ||
        !shoot_read(shoot, query, &again, error))
        return false;
    return (again && g_str_equal(again->meta.resource_version, (*machine)->meta.resource_version)) ||
           kube_fail(error, KUBE_ERROR_CONFLICT, "the Machine changed while its Node was read");
}

static bool reconcile_live(Keeper *keeper, Shoot *shoot, const MachineClass *class, Work *work, GError **error) {
    for (int step = 0; step < MAX_STEPS; step++) {
        g_autoptr(Machine) machine = NULL;
        g_autoptr(Node) node = NULL;
        g_auto(Plan) plan = {0};
        if (!read_live(shoot, work->name, &machine, &node, error))
            return false;
        if (!machine)
            return true;
        machine_decide(machine, class != NULL, node, &shoot->policy, g_get_real_time(), &plan);
        if (!actor_apply(keeper->actor, shoot, &machine->meta, &plan, work, error))
            return false;
        if (!actor_advances(shoot, &plan))
            return true;
    }
    return actor_fail_to_settle(error);
}

static bool reconcile_cached(Keeper *keeper, Shoot *shoot, const Machine *machine, const MachineClass *class,
                             Work *work, GError **error) {
    g_autoptr(Node) node = shoot->nodes ? store_get(shoot->nodes, "", machine->node_name) : NULL;
    if (!machine->paused && preservation_is_at_stake(machine, node))
        return reconcile_live(keeper, shoot, class, work, error);
    g_auto(Plan) plan = {0};
    machine_decide(machine, class != NULL, node, &shoot->policy, g_get_real_time(), &plan);

    /* A class that was created a moment ago may not be in the cache yet. */
    if ((plan.rests_on & FACT_CLASS) && !reporter_has_told(&keeper->actor->reporter, &machine->meta, &plan)) {
        g_autoptr(MachineClass) live = NULL;
        Look look = {.live = true, .not_before = g_get_monotonic_time() - SECOND};
        if (!shoot_get(shoot, QUERY(KIND_MACHINE_CLASS, shoot->namespace, machine->class_name), &look, &live, error))
            return false;
        if (live)
            return true;
    }
    return actor_apply(keeper->actor, shoot, &machine->meta, &plan, work, error);
}

bool machine_reconcile(void *data, Work *work, GError **error) {
    Keeper *keeper = data;
    if (!caches_are_ready(keeper->caches))
        return true;
    g_autoptr(Shoot) shoot = registry_get(keeper->actor->registry, work->namespace);
    g_autoptr(Machine) machine = shoot_recall(shoot, KIND_MACHINE, work->name);
    bool awaits_mcm = machine && machine_awaits_mcm(machine);
    if (!awaits_mcm)
        deletion_end(keeper, shoot, work->name);
    if (!machine) {
        interlock_leave(&shoot->interlock, work->name);
        reporter_forget(&keeper->actor->reporter, KIND_MACHINE, work->namespace, work->name);
        return true;
    }
    g_autoptr(MachineClass) class = shoot_recall(shoot, KIND_MACHINE_CLASS, machine->class_name);
    if (class && wake_last_seen(machine, class) > class->stamp)
        loop_enqueue(&keeper->class, work->namespace, class->meta.name, "machine-ahead");

    /* A deleting Machine's wake is a step of its deletion, since it sends MCM to its Node. */
    bool done = false;
    if ((!awaits_mcm || shoot->policy.observe) && !keep_stamps(keeper, shoot, machine, class, work, &done, error))
        return false;
    if (done)
        return true;
    if (shoot->watch.contact == CONTACT_AWAITED && (awaits_mcm || preservation_is_at_stake(machine, NULL))) {
        work_again_in(work, SECOND); /* its informer finds out whether the target answers, so that no worker has to */
        return true;
    }
    if (awaits_mcm)
        return deletion_reconcile(keeper, shoot, machine, work, error);
    /* Neither may keep the other from being done, and the first may have changed the Machine. */
    bool settled = reconcile_cached(keeper, shoot, machine, class, work, error);
    g_autoptr(Machine) latest = shoot_recall(shoot, KIND_MACHINE, work->name);
    if (!latest || !g_str_equal(latest->class_name, machine->class_name))
        return settled;
    bool carried = carry_reconcile(keeper, shoot, latest, class, work, settled ? error : NULL);
    return settled && carried;
}
