/* Reconciles a MachineClass: saves each content that it has had, mends its stamp, and then sends its Machines after it.
 */
#include "handlers/reconcile/class.h"

#include "handlers/reconcile/triggers.h"
#include "handlers/reconcile/wake.h"
#include "server/controllers/keeper.h"

#define PATIENCE_FOR_SNAPSHOTS (20 * SECOND)

typedef struct {
    Keeper *keeper;
    Shoot *shoot;
    Work *work;
    GError *error; /* the first. No failure keeps the other steps from being taken */
} Round;

static void note_failure(Round *round, GError *failure) {
    if (round->error)
        g_clear_error(&failure);
    else
        round->error = failure;
}

static bool is_uncached(const Shoot *shoot, const Snapshot *snapshot) {
    g_autoptr(Snapshot) cached = store_get(shoot->caches->snapshots, snapshot->meta.namespace, snapshot->meta.name);
    return !cached && store_is_filled(shoot->caches->snapshots);
}

typedef enum { SAVE_DONE, SAVE_IMPOSSIBLE, SAVE_FAILED } Save;

static Save save(Round *round, const MachineClass *class) {
    Shoot *shoot = round->shoot;
    Actor *actor = round->keeper->actor;
    g_autoptr(Snapshot) snapshot = NULL;
    GError *failure = NULL;
    if (!shoot_recall_snapshot(shoot, class->fingerprint.hex, &snapshot, &failure)) {
        note_failure(round, failure);
        return SAVE_FAILED;
    }
    if (snapshot && is_uncached(shoot, snapshot)) /* the cache lags, or it has come and gone there */
        work_again_in(round->work, READINGS_KEPT);
    if (snapshot && snapshot->state == SNAPSHOT_SOUND)
        return SAVE_DONE;
    g_auto(Plan) plan = {0};
    class_decide_snapshot(class, snapshot, &shoot->policy, &plan);
    if (actor_apply(actor, shoot, &class->meta, &plan, round->work, &failure))
        return plan.write ? SAVE_DONE : SAVE_IMPOSSIBLE;
    if (kube_error_is(failure, KUBE_ERROR_EXISTS)) { /* for a class with the same content, or by a restore */
        g_error_free(failure);
        return SAVE_DONE;
    }
    bool terminating = kube_error_is(failure, KUBE_ERROR_NAMESPACE_TERMINATING);
    if (kube_error_is_refusal(failure))
        reporter_tell_state(&actor->reporter, shoot, &class->meta,
                            terminating ? REASON_NAMESPACE_TERMINATING : REASON_REQUEST_FAILED, failure->message);
    if (terminating)
        g_error_free(failure);
    else
        note_failure(round, failure);
    return terminating ? SAVE_IMPOSSIBLE : SAVE_FAILED;
}

/* `tried` is the class's present state, whose `outcome` is known. It may be NULL. */
static void save_sightings(Round *round, const MachineClass *tried, Save outcome) {
    Ledger *ledger = &round->shoot->ledger;
    guint settled;
    g_autoptr(GPtrArray) sightings = ledger_sightings(ledger, round->work->name, &settled);
    for (guint i = settled; i < sightings->len; i++) {
        const MachineClass *sighting = sightings->pdata[i];
        bool is_tried = tried && g_str_equal(tried->fingerprint.hex, sighting->fingerprint.hex);
        if ((is_tried ? outcome : save(round, sighting)) != SAVE_FAILED)
            ledger_settle(ledger, sighting);
    }
}

/* The webhook gives a new Machine the class's latest fingerprint, whatever our pace. */
static void save_for_machines(Round *round) {
    guint settled;
    g_autoptr(GPtrArray) sightings = ledger_sightings(&round->shoot->ledger, round->work->name, &settled);
    for (guint i = settled; i < sightings->len; i++)
        if (caches_have_machine_with(round->keeper->caches, sightings->pdata[i]) &&
            save(round, sightings->pdata[i]) != SAVE_FAILED)
            ledger_settle(&round->shoot->ledger, sightings->pdata[i]);
}

/* The class may have gone while this replica did not lead, or while the shoot only observed. */
static void save_lost(Round *round) {
    g_autoptr(MachineClass) lost = ledger_lost(&round->shoot->ledger, round->work->name);
    if (lost && !round->error && caches_have_machine_with(round->keeper->caches, lost))
        save(round, lost);
}

static bool has_work(Shoot *shoot, const Machine *machine, const Edition *edition) {
    g_auto(Plan) plan = {0};
    wake_decide(machine, true, edition, &plan);
    return plan.write || carry_of(shoot, machine, edition->class, edition) != CARRY_AS_IT_IS;
}

static GPtrArray *machines_of(const Round *round) {
    return store_find(round->keeper->caches->machines, BY_CLASS, round->shoot->namespace, round->work->name);
}

static void publish(Round *round, Edition edition) {
    ledger_publish(&round->shoot->ledger, round->work->name, edition);
    g_autoptr(GPtrArray) machines = machines_of(round);
    for (guint i = 0; i < machines->len; i++)
        if (has_work(round->shoot, machines->pdata[i], &edition))
            keeper_enqueue_machine(round->keeper, machines->pdata[i], "class-stamp");
}

static void decide_stamp(const Round *round, const MachineClass *class, Plan *plan) {
    g_autoptr(GPtrArray) machines = machines_of(round);
    gint64 highest_seen = 0;
    for (guint i = 0; i < machines->len; i++)
        highest_seen = MAX(highest_seen, wake_last_seen(machines->pdata[i], class));
    class_decide_stamp(class, highest_seen, g_get_real_time(), plan);
}

static void tell_unrest(Round *round, const MachineClass *class, bool is_paced) {
    g_auto(Plan) plan = {0};
    class_explain_unrest(class, is_paced, &plan);
    reporter_tell_state(&round->keeper->actor->reporter, round->shoot, &class->meta, plan.reason, plan.message);
}

/* How long the round has to wait. Of a restless class, only the latest content counts, and those that Machines have. */
static gint64 keep_pace(Round *round, const MachineClass *class) {
    Ledger *ledger = &round->shoot->ledger;
    gint64 now = g_get_monotonic_time();
    Pace pace = ledger_pace(ledger, class->meta.name);
    pace.has_waited &= pace.paid_until > now;
    gint64 wait = class_pace(&pace.paid_until, now);
    if (wait && !pace.has_waited)
        tell_unrest(round, class, true);
    pace.has_waited |= wait > 0;
    ledger_set_pace(ledger, class->meta.name, pace);
    if (!wait && pace.has_waited) /* no sooner: a Machine reaches the cache a moment after it was stamped */
        sightings_trim(round->shoot, class->meta.name, 1);
    return wait;
}

/* A start lists the snapshots, and then comes back to each class. Only one that a Machine waits for is worth a request
 * of its own meanwhile. */
static bool awaits_snapshots(Round *round, MachineClass *class) {
    gint64 patience = round->keeper->started_at + PATIENCE_FOR_SNAPSHOTS - g_get_monotonic_time();
    if (patience <= 0 || store_is_filled(round->keeper->caches->snapshots))
        return false;
    g_autoptr(GPtrArray) machines = machines_of(round);
    for (guint i = 0; i < machines->len; i++)
        if (has_work(round->shoot, machines->pdata[i], &(Edition){.class = class}))
            return false;
    work_again_in(round->work, patience);
    return true;
}

static void follow(Round *round, MachineClass *class) {
    g_auto(Edition) last = ledger_edition(&round->shoot->ledger, class);
    g_auto(Plan) repair = {0};
    decide_stamp(round, class, &repair);
    gint64 wait = repair.write || trigger_of_edition(last.class, class) ? keep_pace(round, class) : 0;
    if (wait) {
        work_again_in(round->work, wait);
        save_for_machines(round);
        return;
    }
    if (class->is_held && !class->is_full && last.class && !last.class->is_held)
        tell_unrest(round, class, false);
    if (!repair.write && awaits_snapshots(round, class)) {
        publish(round, (Edition){.class = class});
        return;
    }
    Save outcome = save(round, class);
    publish(round, (Edition){.class = class, .is_unsaved = outcome != SAVE_DONE});
    GError *failure = NULL;
    if (repair.write && !actor_apply(round->keeper->actor, round->shoot, &class->meta, &repair, round->work, &failure))
        note_failure(round, failure);
    save_sightings(round, class, outcome);
}

bool class_reconcile(void *data, Work *work, GError **error) {
    Keeper *keeper = data;
    if (!caches_are_ready(keeper->caches))
        return true;
    g_autoptr(Shoot) shoot = registry_get(keeper->actor->registry, work->namespace);
    g_autoptr(MachineClass) class = shoot_recall(shoot, KIND_MACHINE_CLASS, work->name);
    Round round = {keeper, shoot, work, NULL};
    if (class && !class->stand_in) {
        follow(&round, class);
    } else {
        ledger_publish(&shoot->ledger, work->name, (Edition){0});
        save_sightings(&round, NULL, SAVE_FAILED);
        save_lost(&round);
    }
    if (!class && !round.error)
        reporter_forget(&keeper->actor->reporter, KIND_MACHINE_CLASS, work->namespace, work->name);
    loop_enqueue(&keeper->history, work->namespace, work->name, "class");
    if (round.error)
        g_propagate_error(error, round.error);
    return !round.error;
}
