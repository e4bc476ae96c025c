/* Takes a deleting Machine through its steps: those of a stand-in, of a release, or none. */
#include "handlers/reconcile/collector.h"
#include "server/controllers/examination.h"
#include "server/controllers/keeper.h"
#include "server/log.h"

/* An operator's release goes on without its ConfigMap after a refusal, or after this many failures. */
#define MAX_RECORD_FAILURES 3

/* A Lease vouches for MCM long after it has stopped. That covers a run of quick steps, but not of slow ones:
 * after a step that took longer than MCM takes between renewals, the next waits for one. */
#define SLOW_STEP (2 * SECOND)

typedef enum { STEP_FAILED, STEP_TAKEN, STEP_REST } StepResult;

typedef struct {
    Keeper *keeper;
    Shoot *shoot;
    Deletion *deletion;
    Work *work;
    Examination examination;
    int steps, evictions;
} Run;

static McmReport ask_about_mcm(void *data) {
    Run *run = data;
    McmReport report = interlock_ask(&run->shoot->interlock, run->work->name, g_get_monotonic_time());
    if (report.state == MCM_UNPROVEN)
        pulse_reader_poke(run->keeper->pulse_reader);
    return report;
}

static StepResult hold_for_failure(Run *run, Reason reason, const GError *error) {
    if (!kube_error_is_conflict(error) && !kube_error_is(error, KUBE_ERROR_STOPPED)) {
        run->deletion->reason = reason;
        reporter_tell_state(&run->keeper->actor->reporter, run->shoot, run->examination.machine, reason,
                            error->message);
    }
    return STEP_FAILED;
}

static bool apply(Run *run, const OrphanFacts *facts, const Plan *plan, GError **error) {
    return actor_apply(run->keeper->actor, run->shoot, &facts->machine->meta, plan, run->work, error);
}

G_GNUC_PRINTF(4, 5) static void log_about(const Run *run, LogLevel level, const char *reason, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *subject = resource_subject(KIND_MACHINE, run->work->namespace, run->work->name);
    log_line(level, subject, reason, "%s", message);
}

static StepResult record_for_operator(Run *run, const OrphanFacts *facts, const Plan *plan, GError **error) {
    if (apply(run, facts, plan, error))
        return STEP_TAKEN;
    bool hopeless = kube_error_is_refusal(*error) || ++run->deletion->record_failures >= MAX_RECORD_FAILURES;
    if (!hopeless || kube_error_is(*error, KUBE_ERROR_STOPPED))
        return hold_for_failure(run, REASON_RECORD_FAILED, *error);
    g_autofree char *record = cJSON_PrintUnformatted(cJSON_GetObjectItemCaseSensitive(plan->write->body, "data"));
    log_about(run, LOG_ERROR, reason_name(REASON_RELEASE_RECORDED), "This line is the only record: %s (%s)", record,
              (*error)->message);
    g_clear_error(error);
    run->deletion->record_logged = true;
    return STEP_TAKEN;
}

static StepResult record_within_limit(Run *run, const OrphanFacts *facts, const Plan *plan, GError **error) {
    Tickets *tickets = run->shoot->tickets;
    if (!tickets_take(tickets, facts->machine, &run->shoot->policy, facts->now))
        return STEP_TAKEN; /* another worker was quicker, and the next decision says so */
    if (apply(run, facts, plan, error))
        return STEP_TAKEN;
    if (kube_error_is_refusal(*error)) /* after any other failure the record may have been stored */
        tickets_return(tickets, facts->machine->meta.uid);
    return hold_for_failure(run, REASON_RECORD_FAILED, *error);
}

static EvictionResult result_of_eviction(const Write *write, const GError *failure) {
    if (!failure && write->dry_run)
        return EVICTION_POSSIBLE;
    if (!failure || kube_error_is_conflict(failure))
        return EVICTION_ACCEPTED;
    return kube_error_is(failure, KUBE_ERROR_TRANSPORT) || kube_error_is_about_us(failure) ? EVICTION_UNHEARD
                                                                                           : EVICTION_REFUSED;
}

/* A disruption budget says "not now" with 429, and a namespace that is being deleted takes its pods along. */
static bool is_fault_of_eviction(const GError *failure) {
    return failure && !kube_error_is_conflict(failure) && !kube_error_is(failure, KUBE_ERROR_THROTTLED) &&
           !kube_error_is(failure, KUBE_ERROR_NAMESPACE_TERMINATING);
}

/* What becomes of an eviction is a fact for the next decision, not a failure of the reconcile. */
static StepResult evict(Run *run, const Write *write, GError **error) {
    g_autoptr(GError) failure = NULL;
    bool evicted = shoot_write(run->shoot, write, loop_fence(run->keeper->actor->loop), &failure);
    if (kube_error_is(failure, KUBE_ERROR_STOPPED)) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return STEP_FAILED;
    }
    if (evicted && !write->dry_run)
        log_about(run, LOG_INFO, "Evicted", "Evicted pod %s/%s", write->namespace, write->name);
    EvictionResult result = result_of_eviction(write, failure);
    gint64 now = g_get_real_time();
    evictions_note(&run->deletion->evictions, write->uid, result,
                   is_fault_of_eviction(failure) ? failure->message : NULL, now);
    if (result == EVICTION_UNHEARD)
        run->deletion->blocked_at = now;
    return STEP_TAKEN;
}

static StepResult write_step(Run *run, const OrphanFacts *facts, const Plan *plan, GError **error) {
    Shoot *shoot = run->shoot;
    Kind kind = plan->write->kind;
    if (orphan_facts_remember_times(facts, plan, &run->deletion->times)) {
        log_about(run, LOG_INFO, reason_name(plan->reason), "%s", plan->message);
        return STEP_TAKEN;
    }
    if (plan->records_release)
        return (facts->machine->release_now ? record_for_operator : record_within_limit)(run, facts, plan, error);
    if (kind == KIND_SECRET || kind == KIND_MACHINE_CLASS) /* other workers know of it before this one returns */
        shoot->stand_in_changed_at = g_get_real_time();
    bool applied = apply(run, facts, plan, error);
    if (kind == KIND_SECRET) /* also after a failure, since the write may have been stored */
        shoot->may_have_placeholders = true;
    if (kind == KIND_NODE)
        run->examination.target_heard_at = g_get_monotonic_time();
    if (!applied)
        return hold_for_failure(run, REASON_REQUEST_FAILED, *error);
    if (plan->wakes_for_class)
        machine_tell_wake(run->keeper, shoot, facts->edition.class);
    return STEP_TAKEN;
}

static StepResult advance(Run *run, const OrphanFacts *facts, const Plan *plan, GError **error) {
    gint64 began_at = g_get_monotonic_time();
    StepResult result;
    if (plan->write->verb == WRITE_EVICT) {
        run->evictions++;
        run->deletion->reason = plan->reason;
        result = evict(run, plan->write, error);
    } else {
        run->steps++;
        result = write_step(run, facts, plan, error);
    }
    gint64 now = g_get_monotonic_time();
    if (now - began_at > SLOW_STEP && shoot_is_in_target(plan->write->kind)) {
        interlock_demand_proof(&run->shoot->interlock, run->work->name, now);
        run->evictions = MAX_STEPS; /* and others get their turn */
    }
    return result;
}

static StepResult rest(Run *run, const OrphanFacts *facts, const Plan *plan, GError **error) {
    Deletion *deletion = run->deletion;
    gint64 secrets_asked_at = run->examination.secrets_asked_at;
    deletion->reason = plan->write && reason_tone(plan->reason) < TONE_WAIT ? REASON_OBSERVING : plan->reason;
    if (facts->machine->paused)
        deletion->paused_at = facts->now;
    if (facts->target_fault || run->shoot->policy.observe)
        deletion->blocked_at = facts->now;
    if (!(plan->needs & FACT_MCM))
        interlock_leave(&run->shoot->interlock, run->work->name);
    apply(run, facts, plan, NULL);
    if (facts->target_fault) {
        run->work->again_in = 0; /* the queue's back-off decides */
        g_set_error_literal(error, KUBE_ERROR, KUBE_ERROR_TRANSPORT, facts->target_fault);
        return STEP_FAILED;
    }
    /* The Machine's change may have been about a Secret, and what we went by was read before it. */
    if (secrets_asked_at && secrets_asked_at < deletion->changed_at)
        work_again_in(run->work, deletion->changed_at + READINGS_KEPT - g_get_monotonic_time());
    return STEP_REST;
}

static StepResult take_step(Run *run, GError **error) {
    Deletion *deletion = run->deletion;
    g_auto(OrphanFacts) facts = {0};
    g_auto(Plan) plan = {0};
    run->examination.memory = (OrphanMemory){.paused_at = deletion->paused_at,
                                             .blocked_at = deletion->blocked_at,
                                             .record_logged = deletion->record_logged,
                                             .evictions = &deletion->evictions,
                                             .times = deletion->times};
    if (!examination_decide(&run->examination, &facts, &plan, error))
        return hold_for_failure(run, REASON_REQUEST_FAILED, *error);
    if (!facts.machine) {
        deletion_end(run->keeper, run->shoot, run->work->name);
        return STEP_REST;
    }
    deletion->is_orphan = plan.is_orphan;
    deletion->has_vms_at_risk = collector_has_vms_at_risk(&facts);
    if (facts.pods && (plan.needs & FACT_PODS))
        evictions_begin(&deletion->evictions, facts.pods, facts.machine->drain_since);
    if (actor_advances(run->shoot, &plan))
        return advance(run, &facts, &plan, error);
    return rest(run, &facts, &plan, error);
}

void deletion_end(Keeper *keeper, Shoot *shoot, const char *name) {
    if (!deletions_remove(&shoot->deletions, name))
        return;
    interlock_leave(&shoot->interlock, name);
    keeper_request_sweep(&keeper->stand_in_sweep, shoot->namespace, "orphan-ended");
}

static Deletion *enter(Shoot *shoot, const Machine *machine) {
    bool is_new;
    Deletion *deletion = deletions_enter(&shoot->deletions, machine, &is_new);
    if (is_new) {
        g_autoptr(MachineClass) class = shoot_recall(shoot, KIND_MACHINE_CLASS, machine->class_name);
        deletion->is_orphan = orphan_is_evident(machine, class);
        interlock_leave(&shoot->interlock, machine->meta.name); /* a namesake's proof is none for this Machine */
    }
    if (g_strcmp0(deletion->version, machine->meta.resource_version) != 0) {
        g_free(deletion->version);
        deletion->version = g_strdup(machine->meta.resource_version);
        deletion->changed_at = g_get_monotonic_time();
    }
    return deletion;
}

bool deletion_reconcile(Keeper *keeper, Shoot *shoot, const Machine *machine, Work *work, GError **error) {
    g_autoptr(Deletion) deletion = enter(shoot, machine);
    Run run = {.keeper = keeper, .shoot = shoot, .deletion = deletion, .work = work};
    run.examination = (Examination){.shoot = shoot,
                                    .machine = &machine->meta,
                                    .confirms = true,
                                    .gone = &keeper->actor->registry->gone,
                                    .bookkeeping_aside = shoot->policy.observe,
                                    .ask_about_mcm = ask_about_mcm,
                                    .data = &run};
    while (run.steps < MAX_STEPS && run.evictions < MAX_STEPS) {
        StepResult result = take_step(&run, error);
        if (result != STEP_TAKEN)
            return result == STEP_REST;
    }
    if (run.steps == MAX_STEPS)
        return actor_fail_to_settle(error);
    work_again_in(work, 0);
    return true;
}
