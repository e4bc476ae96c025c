#include "server/controllers/class/controller.h"

#include "handlers/class/class.h"
#include "handlers/class/triggers.h"
#include "handlers/machine/triggers.h"
#include "handlers/machine/wake.h"
#include "server/base/steady_time.h"
#include "server/controllers/class/follower.h"
#include "server/controllers/class/history.h"
#include "server/controllers/class/snapshot_sweep.h"
#include "server/controllers/class/tracker.h"
#include "server/controllers/enqueue.h"

#define SNAPSHOT_LIST_TIMEOUT (20 * SECOND)

Carry class_carry_of(const ShootClient *client, const Machine *machine, const MachineClass *class,
                     const PublishedRevision *published) {
    g_autoptr(Node) node = store_get(client->nodes, "", machine->node_name);
    return carry_judge(
        &(CarryFacts){machine, class, published, node, client->nodes && !store_is_filled(client->nodes)});
}

void class_report_wake(Work *work, const MachineClass *class) {
    g_autofree char *message =
        g_strdup_printf("Waking MCM for the Machines of generation %s", integer_format(class->stamp).text);
    if (!reporter_has_told(&work->loop->reporter, &class->meta, &(Plan){REASON_MACHINES_WOKEN, .message = message}))
        LOOP_CALL(work->loop, on_action, &class->meta, REASON_MACHINES_WOKEN, message);
    work_report(work, &class->meta, REASON_MACHINES_WOKEN, message);
}

static GPtrArray *machines_of(const Work *work) {
    return store_find(work->loop->caches->machines, BY_CLASS, work->namespace, work->name);
}

/* Those that have to be written to for this revision. */
static GPtrArray *machines_behind(const Work *work, const PublishedRevision *published) {
    GPtrArray *machines = machines_of(work);
    for (guint i = machines->len; i-- > 0;) {
        g_auto(Plan) plan = {0};
        wake_decide(machines->pdata[i], true, published, &plan);
        if (!plan.write &&
            class_carry_of(work->client, machines->pdata[i], published->class, published) == CARRY_AS_IT_IS)
            g_ptr_array_remove_index(machines, i);
    }
    return machines;
}

static void decide_stamp(const Work *work, const MachineClass *class, Plan *plan) {
    gint64 highest_seen = 0;
    EACH_OF (const Machine, machine, machines_of(work))
        highest_seen = MAX(highest_seen, wake_last_seen(machine, class));
    class_decide_stamp(class, highest_seen, steady_time_now(), plan);
}

static void report_restless(Work *work, const MachineClass *class, bool is_paced) {
    g_auto(Plan) plan = {0};
    class_explain_restless(class, is_paced, &plan);
    work_report(work, &class->meta, plan.reason, plan.message);
}

/* A start lists the snapshots, and then comes back to each class. Only one that a Machine waits for is worth a request
 * of its own meanwhile. */
static bool awaits_snapshots(Work *work, MachineClass *class) {
    gint64 timeout = work->loop->started_at + SNAPSHOT_LIST_TIMEOUT - g_get_monotonic_time();
    if (timeout <= 0 || store_is_filled(work->loop->caches->snapshots))
        return false;
    g_autoptr(GPtrArray) behind = machines_behind(work, &(PublishedRevision){.class = class});
    if (!behind->len)
        work_again_in(work, timeout);
    return !behind->len;
}

/* No failure keeps the other steps from being taken. `error` gets the first. */
static void follow(Work *work, MachineClass *class, GError **error) {
    g_auto(PublishedRevision) last = class_tracker_published(work->shoot, work->name, class);
    g_auto(Plan) repair = {0};
    decide_stamp(work, class, &repair);
    bool begins_to_wait = false, has_changed = repair.write || trigger_of_revision(last.class, class);
    gint64 wait = has_changed ? class_tracker_pace(work->shoot, work->name, &begins_to_wait) : 0;
    if (begins_to_wait)
        report_restless(work, class, true);
    if (wait) { /* the webhook gives a new Machine the latest fingerprint, whatever our pace */
        work_again_in(work, wait);
        class_tracker_save(work, NULL, true, error);
        return;
    }
    if (class->stamp_is_frozen && !class->is_full && last.class && !last.class->stamp_is_frozen)
        report_restless(work, class, false);

    bool awaits = !repair.write && awaits_snapshots(work, class);
    PublishedRevision published = {.class = class};
    if (awaits)
        class_tracker_publish(work->shoot, work->name, published);
    else
        published = class_tracker_save_and_publish(work, class, error);
    enqueue_machines(work->loop, machines_behind(work, &published), "class-stamp");
    if (repair.write)
        work_apply(work, &class->meta, &repair, *error ? NULL : error);
    if (!awaits)
        class_tracker_save(work, class, false, error);
}

static bool reconcile(Work *work, GError **error) {
    g_autoptr(MachineClass) class = shoot_recall(work->client, KIND_MACHINE_CLASS, work->name);
    if (class && !class->stand_in)
        follow(work, class, error);
    else
        class_tracker_save_lost(work, error);
    if (!class && !*error)
        reporter_forget(&work->loop->reporter, KIND_MACHINE_CLASS, work->namespace, work->name);
    loop_enqueue(work->loop, &history_controller, work->namespace, work->name, "class");
    return !*error;
}

static void on_class(Loop *loop, const MachineClass *old, const MachineClass *now) {
    const MachineClass *either = now ? now : old;
    const char *namespace = either->meta.namespace, *change = trigger_of_revision(old, now);
    bool leads = loop_leads(loop);
    if (class_content_differs(old, now) && (leads || old) && registry_serves(loop->registry, namespace)) {
        g_autoptr(Shoot) shoot = registry_get(loop->registry, namespace);
        if (class_tracker_see(shoot, old, now, leads) && !leads)
            class_follower_enqueue(loop, old, "class-unsaved");
    }
    /* An edit takes turns with the backlog of a first start. */
    Job job = {either->meta.name, .bucket = {LANE_SNAPSHOTS, namespace, old ? "edited" : class_controller.name}};
    if (change || either->stamp_is_due)
        loop_enqueue_job(loop, &class_controller, &job, change ? change : "class-unstamped");
}

static void on_machine(Loop *loop, const Machine *old, const Machine *now) {
    if (!now)
        return;
    g_autoptr(MachineClass) class = store_get(loop->caches->classes, now->meta.namespace, now->class_name);
    if (class && wake_last_seen(now, class) > class->stamp)
        loop_enqueue(loop, &class_controller, now->meta.namespace, now->class_name, "machine-ahead");
    if (!class && old && !*old->class_fingerprint && *now->class_fingerprint) /* it may be a lost class's, unsaved */
        loop_enqueue(loop, &class_controller, now->meta.namespace, now->class_name, trigger_of_machine(old, now));
}

static void on_snapshot(Loop *loop, const Snapshot *old, const Snapshot *now) {
    const Snapshot *snapshot = now ? now : old;
    if (old || !now || now->state != SNAPSHOT_SOUND)
        loop_enqueue_each(loop, &class_controller,
                          store_find(loop->caches->classes, CLASSES_BY_FINGERPRINT, snapshot_class_namespace(snapshot),
                                     snapshot_fingerprint(snapshot).hex),
                          "snapshot");
}

static void enqueue_all(Loop *loop, const char *namespace, const char *reason) {
    bool leads = loop_leads(loop);
    EACH_OF (Shoot, shoot, registry_list(loop->registry, namespace))
        loop_enqueue_each(loop, leads ? &class_controller : &class_follower_controller,
                          class_tracker_prune(shoot, leads), reason);
    loop_enqueue_each(loop, &class_controller, store_in(loop->caches->classes, namespace), reason);
}

static void on_listed(Loop *loop, Kind kind) {
    if ((kind != KIND_SNAPSHOT && kind != KIND_HISTORY) || !caches_know_history(loop->caches))
        return;
    enqueue_all(loop, "", "start");
    history_controller.enqueue_all(loop, "", "start");
    snapshot_sweep_controller.enqueue_all(loop, "", "start");
}

static void begin_term(Loop *loop) { registry_for_each(loop->registry, class_tracker_begin_term); }

const Controller class_controller = {"class",
                                     LANE_SNAPSHOTS,
                                     .serves_shoots = true,
                                     .reconcile = reconcile,
                                     .enqueue_all = enqueue_all,
                                     .begin_term = begin_term,
                                     .on_machine = on_machine,
                                     .on_class = on_class,
                                     .on_snapshot = on_snapshot,
                                     .on_listed = on_listed};
