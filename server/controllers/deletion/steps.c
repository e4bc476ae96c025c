#include "server/controllers/deletion/steps.h"

#include "handlers/deletion/collector.h"
#include "handlers/deletion/orphan.h"
#include "server/base/log.h"
#include "server/base/steady_time.h"
#include "server/controllers/class/controller.h"
#include "server/controllers/deletion/controller.h"
#include "server/controllers/deletion/decide.h"
#include "server/controllers/deletion/stand_in_sweep.h"
#include "server/controllers/deletion/state.h"
#include "server/controllers/enqueue.h"

/* An operator's release goes on without its ConfigMap after a refusal, or after this many failures. */
#define MAX_RECORD_FAILURES 3

/* A Lease vouches for MCM long after it has stopped. That covers a run of quick steps, but not of slow ones:
 * after a step that took longer than MCM takes between renewals, the next waits for one. */
#define SLOW_STEP (2 * SECOND)

typedef enum { STEP_FAILED, STEP_TAKEN, STEP_REST } StepResult;

typedef struct {
    Work *work;
    Deletion *deletion;
    FactReader reader;
    int steps, evictions;
} Run;

static StepResult hold_for_failure(Run *run, Reason reason, const GError *error) {
    if (!kube_error_is_conflict(error) && !kube_error_is(error, KUBE_ERROR_STOPPED) && !kube_error_is_overload(error)) {
        run->deletion->reason = reason;
        work_report(run->work, run->reader.machine, reason, error->message);
    }
    return STEP_FAILED;
}

G_GNUC_PRINTF(4, 5)
static void log_about(const Run *run, LogLevel level, const char *reason, const char *format, ...) {
    FORMAT_ARGUMENTS(message, format);
    g_autofree char *subject = resource_subject(KIND_MACHINE, run->work->namespace, run->work->name);
    log_line(level, subject, reason, "%s", message);
}

static StepResult record_for_operator(Run *run, const OrphanFacts *facts, const Plan *plan, GError **error) {
    if (work_apply(run->work, &facts->machine->meta, plan, error))
        return STEP_TAKEN;
    if (kube_error_is(*error, KUBE_ERROR_PAUSED)) /* it has not been tried */
        return STEP_FAILED;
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
    ReleaseLimiter *limiter = run->reader.limiter;
    if (!release_limiter_take(limiter, facts->machine, &run->work->client->policy, facts->now))
        return STEP_TAKEN; /* another worker was quicker, and the next decision says so */
    Loop *loop = run->work->loop;
    if (record_key_sign(&loop->registry->record_key, run->work->client, plan->write, &loop->leads_until, error) &&
        work_apply(run->work, &facts->machine->meta, plan, error))
        return STEP_TAKEN;
    if (kube_error_is_refusal(*error)) /* after any other failure the record may have been stored */
        release_limiter_give_back(limiter, facts->machine->meta.uid);
    return hold_for_failure(run, REASON_RECORD_FAILED, *error);
}

static EvictionResult result_of_eviction(const Write *write, const GError *failure) {
    if (!failure && write->dry_run)
        return EVICTION_POSSIBLE;
    if (!failure || kube_error_is_conflict(failure))
        return EVICTION_ACCEPTED;
    bool is_unheard = kube_error_is(failure, KUBE_ERROR_TRANSPORT) || kube_error_is(failure, KUBE_ERROR_PAUSED) ||
                      kube_error_is(failure, KUBE_ERROR_OVER_BUDGET) || kube_error_is_about_us(failure);
    return is_unheard ? EVICTION_UNHEARD : EVICTION_REFUSED;
}

/* A disruption budget says "not now" with 429, and a namespace that is being deleted takes its pods along. */
static bool is_fault_of_eviction(const GError *failure) {
    return failure && !kube_error_is_conflict(failure) && !kube_error_is(failure, KUBE_ERROR_THROTTLED) &&
           !kube_error_is(failure, KUBE_ERROR_NAMESPACE_TERMINATING);
}

/* What becomes of an eviction is a fact for the next decision, not a failure of the reconcile. */
static StepResult evict(Run *run, const Machine *machine, const Write *write, GError **error) {
    g_autoptr(GError) failure = NULL;
    bool evicted = shoot_write(run->work->client, write, &run->work->loop->leads_until, &failure);
    if (kube_error_is(failure, KUBE_ERROR_STOPPED)) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return STEP_FAILED;
    }
    if (evicted && !write->dry_run) {
        g_autofree char *message = g_strdup_printf("Evicted pod %s/%s", write->namespace, write->name);
        log_about(run, LOG_INFO, reason_name(REASON_EVICTED), "%s", message);
        LOOP_CALL(run->work->loop, on_action, &machine->meta, REASON_EVICTED, message);
    }
    EvictionResult result = result_of_eviction(write, failure);
    gint64 now = steady_time_now();
    evictions_note(&run->deletion->evictions, write->uid, result,
                   is_fault_of_eviction(failure) ? failure->message : NULL, now);
    if (result == EVICTION_UNHEARD)
        run->deletion->blocked_at = now;
    return STEP_TAKEN;
}

static StepResult write_step(Run *run, const OrphanFacts *facts, const Plan *plan, GError **error) {
    Deletions *deletions = deletions_of(run->work->shoot);
    Kind kind = plan->write->kind;
    if (orphan_facts_remember_times(facts, plan, &run->deletion->times)) {
        log_about(run, LOG_INFO, reason_name(plan->reason), "%s", plan->message);
        return STEP_TAKEN;
    }
    if (plan->records_release)
        return (facts->machine->release_now ? record_for_operator : record_within_limit)(run, facts, plan, error);
    if (kind == KIND_SECRET || kind == KIND_MACHINE_CLASS) /* other workers know of it before this one returns */
        deletions->stand_in_changed_at = steady_time_now();
    bool applied = work_apply(run->work, &facts->machine->meta, plan, error);
    if (kind == KIND_SECRET) /* also after a failure, since the write may have been stored */
        deletions->may_have_placeholders = true;
    if (kind == KIND_NODE)
        run->reader.log.target_heard_at = g_get_monotonic_time();
    if (!applied)
        return hold_for_failure(run, REASON_REQUEST_FAILED, *error);
    if (plan->wakes_for_class)
        class_report_wake(run->work, facts->published.class);
    return STEP_TAKEN;
}

static StepResult advance(Run *run, const OrphanFacts *facts, const Plan *plan, GError **error) {
    gint64 began_at = g_get_monotonic_time();
    StepResult result;
    if (plan->write->verb == WRITE_EVICT) {
        run->evictions++;
        run->deletion->reason = plan->reason;
        result = evict(run, facts->machine, plan->write, error);
    } else {
        run->steps++;
        result = write_step(run, facts, plan, error);
    }
    gint64 now = g_get_monotonic_time();
    if (now - began_at > SLOW_STEP && shoot_is_in_target(plan->write->kind)) {
        mcm_liveness_demand_proof(&run->work->shoot->mcm, run->work->name, now);
        run->evictions = MAX_STEPS; /* and others get their turn */
    }
    return result;
}

static StepResult rest(Run *run, const OrphanFacts *facts, const Plan *plan, GError **error) {
    Deletion *deletion = run->deletion;
    gint64 secrets_asked_at = run->reader.log.secrets_asked_at;
    deletion->reason = plan->write && reason_severity(plan->reason) < SEVERITY_WAIT ? REASON_OBSERVING : plan->reason;
    if (facts->machine->paused)
        deletion->paused_at = facts->now;
    if (facts->target_fault || shoot_observes(run->work->shoot))
        deletion->blocked_at = facts->now;
    if (!plan->needs[FACT_MCM])
        mcm_liveness_leave(&run->work->shoot->mcm, run->work->name);
    work_apply(run->work, &facts->machine->meta, plan, NULL);
    if (facts->target_fault) {
        run->work->again_in = 0; /* the queue's back-off decides */
        g_set_error_literal(error, KUBE_ERROR, KUBE_ERROR_TRANSPORT, facts->target_fault);
        return STEP_FAILED;
    }
    /* The Machine's change may have been about a Secret, and what we went by was read before it. */
    if (secrets_asked_at && secrets_asked_at < deletion->changed_at)
        work_again_in(run->work, deletion->changed_at + LIVE_READS_KEPT - g_get_monotonic_time());
    return STEP_REST;
}

static StepResult take_step(Run *run, GError **error) {
    Deletion *deletion = run->deletion;
    g_auto(OrphanFacts) facts = {0};
    g_auto(Plan) plan = {0};
    gint64 gain = steady_time_gain();
    run->reader.memory = (OrphanMemory){.paused_at = deletion->paused_at,
                                        .blocked_at = deletion->blocked_at,
                                        .clock_gain = gain - deletion->gain_before_drain,
                                        .record_logged = deletion->record_logged,
                                        .evictions = &deletion->evictions,
                                        .times = deletion->times};
    if (memory_account_fault(deletion->evictions.charge.account))
        evictions_clear(&deletion->evictions);
    if (!deletion_decide(&run->reader, &facts, &plan, error))
        return hold_for_failure(run, REASON_REQUEST_FAILED, *error);
    if (!facts.machine) {
        deletion_end(run->work);
        return STEP_REST;
    }
    if (!facts.machine->drain_since)
        deletion->gain_before_drain = gain;
    deletion->is_orphan = plan.is_orphan;
    deletion->has_vms_at_risk = collector_has_vms_at_risk(&facts);
    if (facts.pods && plan.needs[FACT_PODS])
        evictions_begin(&deletion->evictions, facts.pods, facts.machine->drain_since);
    if (work_advances(run->work, &plan))
        return advance(run, &facts, &plan, error);
    return rest(run, &facts, &plan, error);
}

void deletion_end(Work *work) {
    if (!deletions_remove(work->shoot, work->name))
        return;
    mcm_liveness_leave(&work->shoot->mcm, work->name);
    enqueue_sweep(work->loop, &stand_in_sweep_controller, work->namespace, "orphan-ended");
}

static Deletion *enter(Shoot *shoot, const Machine *machine) {
    bool is_new;
    Deletion *deletion = deletions_enter(shoot, machine, &is_new);
    if (is_new) {
        g_autoptr(MachineClass) class = shoot_recall(&shoot->client, KIND_MACHINE_CLASS, machine->class_name);
        deletion->is_orphan = orphan_is_evident(machine, class);
        deletion->gain_before_drain = steady_time_gain();
        mcm_liveness_leave(&shoot->mcm, machine->meta.name); /* a namesake's proof is none for this Machine */
    }
    if (g_strcmp0(deletion->version, machine->meta.resource_version) != 0) {
        g_free(deletion->version);
        deletion->version = g_strdup(machine->meta.resource_version);
        deletion->changed_at = g_get_monotonic_time();
    }
    return deletion;
}

bool deletion_take_steps(Work *work, const Machine *machine, GError **error) {
    g_autoptr(Deletion) deletion = enter(work->shoot, machine);
    Run run = {work, deletion,
               .reader = {work->client, &machine->meta, loop_state(work->loop, &deletion_controller), work->shoot,
                          .gone = &work->loop->registry->gone}};
    while (run.steps < MAX_STEPS && run.evictions < MAX_STEPS) {
        StepResult result = take_step(&run, error);
        if (result != STEP_TAKEN)
            return result == STEP_REST;
    }
    if (run.steps == MAX_STEPS)
        return work_fail_to_settle(error);
    work_again_in(work, 0);
    return true;
}
