#include "server/controllers/machine/controller.h"

#include "handlers/class/triggers.h"
#include "handlers/diagnosis/diagnosis.h"
#include "handlers/machine/machine.h"
#include "handlers/machine/preservation.h"
#include "handlers/machine/triggers.h"
#include "handlers/machine/wake.h"
#include "server/base/steady_time.h"
#include "server/controllers/class/controller.h"
#include "server/controllers/class/history.h"
#include "server/controllers/class/tracker.h"
#include "server/controllers/deletion/steps.h"
#include "server/controllers/enqueue.h"
#include "server/controllers/machine/carry.h"

/* Sets `done` after a write, whose own event brings the Machine back here. */
static bool keep_stamps(Work *work, const Machine *machine, const MachineClass *class, bool *done, GError **error) {
    g_auto(PublishedRevision) published = class_tracker_published(work->shoot, machine_own_class(machine), class);
    g_auto(Plan) plan = {0};
    wake_decide(machine, class != NULL, &published, &plan);
    if (!plan.write)
        return true;
    if (!work_apply(work, &machine->meta, &plan, error))
        return false;
    *done = work_advances(work, &plan);
    if (*done && plan.wakes_for_class)
        class_report_wake(work, published.class);
    return true;
}

/* Reads the Node between two equal readings of the Machine, so that the pair was true at one moment. */
static bool read_pair(ShootClient *client, const char *name, Machine **machine, Node **node, GError **error) {
    const Query *query = QUERY(KIND_MACHINE, client->namespace, name);
    if (!shoot_read(client, query, machine, error))
        return false;
    if (!*machine || !*(*machine)->node_name || !client->target)
        return true;
    g_autoptr(Machine) again = NULL;
    if (!shoot_read(client, QUERY(KIND_NODE, .name = (*machine)->node_name), node, error) ||
        !shoot_read(client, query, &again, error))
        return false;
    return (again && g_str_equal(again->meta.resource_version, (*machine)->meta.resource_version)) ||
           kube_fail(error, KUBE_ERROR_CONFLICT, "the Machine changed while its Node was read");
}

static bool reconcile_live(Work *work, const MachineClass *class, GError **error) {
    for (int step = 0; step < MAX_STEPS; step++) {
        g_autoptr(Machine) machine = NULL;
        g_autoptr(Node) node = NULL;
        g_auto(Plan) plan = {0};
        if (!read_pair(work->client, work->name, &machine, &node, error))
            return false;
        if (!machine)
            return true;
        machine_decide(machine, class != NULL, node, &work->client->policy, steady_time_now(), &plan);
        if (!work_apply(work, &machine->meta, &plan, error))
            return false;
        if (!work_advances(work, &plan))
            return true;
    }
    return work_fail_to_settle(error);
}

static bool reconcile_cached(Work *work, const Machine *machine, const MachineClass *class, GError **error) {
    g_autoptr(Node) node = store_get(work->client->nodes, "", machine->node_name);
    if (!machine->paused && preservation_is_at_stake(machine, node))
        return reconcile_live(work, class, error);
    g_auto(Plan) plan = {0};
    machine_decide(machine, class != NULL, node, &work->client->policy, steady_time_now(), &plan);

    /* A class that was created a moment ago may not be in the cache yet. */
    if (plan.needs[FACT_CLASS] == READ_LIVE && !reporter_has_told(&work->loop->reporter, &machine->meta, &plan)) {
        g_autoptr(MachineClass) live = NULL;
        if (!shoot_get(work->client, QUERY(KIND_MACHINE_CLASS, work->namespace, machine->class_name), read_live(),
                       &live, error))
            return false;
        if (live)
            return true;
    }
    return work_apply(work, &machine->meta, &plan, error);
}

static bool reconcile_machine(Work *work, const Machine *machine, GError **error) {
    bool awaits_mcm = machine_awaits_mcm(machine);
    g_autoptr(MachineClass) class = shoot_recall(work->client, KIND_MACHINE_CLASS, machine->class_name);

    /* A deleting Machine's wake is a step of its deletion, since it sends MCM to its Node. */
    bool done = false;
    if ((!awaits_mcm || shoot_observes(work->shoot)) && !keep_stamps(work, machine, class, &done, error))
        return false;
    if (done)
        return true;
    if (work->client->watch.contact == CONTACT_AWAITED && (awaits_mcm || preservation_is_at_stake(machine, NULL))) {
        work_again_in(work, SECOND); /* its informer finds out whether the target answers, so that no worker has to */
        return true;
    }
    if (awaits_mcm)
        return deletion_take_steps(work, machine, error);

    /* Neither may keep the other from being done, and the first may have changed the Machine. */
    bool settled = reconcile_cached(work, machine, class, error);
    g_autoptr(Machine) latest = shoot_recall(work->client, KIND_MACHINE, work->name);
    if (!latest || !g_str_equal(latest->class_name, machine->class_name))
        return settled;
    bool carried = carry_reconcile(work, latest, class, settled ? error : NULL);
    return settled && carried;
}

/* The gauge of stuck Machines needs MCM's Lease while one is unsettled, or may become so before the next resync. */
static bool is_unsettled(const Work *work, const Machine *machine) {
    return machine && work->shoot->state != SHOOT_HIBERNATED &&
           diagnosis_needs_mcm(machine, steady_time_now() + RESYNC_PERIOD);
}

static bool reconcile(Work *work, GError **error) {
    g_autoptr(Machine) machine = shoot_recall(work->client, KIND_MACHINE, work->name);
    mcm_liveness_set_unsettled(&work->shoot->mcm, work->name, is_unsettled(work, machine));
    if (!machine || !machine_awaits_mcm(machine))
        deletion_end(work);
    if (machine)
        return reconcile_machine(work, machine, error);
    mcm_liveness_leave(&work->shoot->mcm, work->name);
    reporter_forget(&work->loop->reporter, KIND_MACHINE, work->namespace, work->name);
    return true;
}

static void enqueue_all(Loop *loop, const char *namespace, const char *reason) {
    enqueue_machines(loop, store_in(loop->caches->machines, namespace), reason);
}

static void on_machine(Loop *loop, const Machine *old, const Machine *now) {
    const char *reason = trigger_of_machine(old, now);
    if (reason)
        enqueue_machine(loop, now ? now : old, reason);
}

static void on_class(Loop *loop, const MachineClass *old, const MachineClass *now) {
    const Object *class = now ? &now->meta : &old->meta;
    const char *reason = trigger_of_class(old, now);
    if (reason)
        enqueue_machines(loop, store_find(loop->caches->machines, BY_CLASS, class->namespace, class->name), reason);
}

/* It matters to the Machines that have lost their class, or have had to make do with an earlier content. */
static void on_snapshot(Loop *loop, const Snapshot *old, const Snapshot *now) {
    const Snapshot *snapshot = now ? now : old;
    const char *namespace = snapshot_class_namespace(snapshot);
    g_autoptr(GPtrArray) machines =
        store_find(loop->caches->machines, BY_FINGERPRINT, namespace, snapshot_fingerprint(snapshot).hex);
    EACH (const Machine, machine, machines) {
        g_autoptr(MachineClass) class = store_get(loop->caches->classes, namespace, machine->class_name);
        if (class && !machine->earlier_snapshot_used)
            continue;
        enqueue_machine(loop, machine, "snapshot");
        history_enqueue_if_lost(loop, namespace, machine_own_class(machine), "snapshot");
    }
}

static void on_node(Loop *loop, Shoot *shoot, const Node *old, const Node *now) {
    g_autoptr(GPtrArray) machines =
        store_find(loop->caches->machines, BY_NODE, shoot->namespace, (now ? now : old)->meta.name);
    EACH (const Machine, machine, machines) {
        const char *reason = trigger_of_node(old, now, machine);
        if (reason)
            enqueue_machine_for_node(loop, shoot, machine, 0, reason);
    }
}

const Controller machine_controller = {"machine",
                                       .serves_shoots = true,
                                       .reconcile = reconcile,
                                       .enqueue_all = enqueue_all,
                                       .on_machine = on_machine,
                                       .on_class = on_class,
                                       .on_snapshot = on_snapshot,
                                       .on_node = on_node};
