/* Takes an orphan through the steps of its stand-in or its release. */
#include "server/controllers/mcm.h"
#include "server/controllers/orphan_facts.h"
#include "server/kube/queue.h"
#include "server/log.h"

/* If MCM is woken before its own cache has the stand-in, it does not look again for 10 minutes. */
#define STAND_IN_HEAD_START (500 * MILLISECOND)

/* An operator's release goes on without its ConfigMap after a refusal, or after this many failures. */
#define MAX_RECORD_FAILURES 3

typedef enum { STEP_FAILED, STEP_AGAIN, STEP_REST } StepResult;

typedef struct {
    Mcm *mcm;
    const Machine *cached;
    Work *work;
    OrphanProgress progress;
    bool is_orphan, has_ticket;
} Run;

static StepResult hold_for_failure(Run *run, Reason reason, const GError *error) {
    if (!kube_error_is(error, KUBE_ERROR_CONFLICT) && !kube_error_is(error, KUBE_ERROR_NOT_FOUND) &&
        !kube_error_is(error, KUBE_ERROR_STOPPED)) {
        run->progress.reason = reason;
        actor_report(run->mcm->actor, &run->cached->meta, reason_name(reason), true, error->message);
    }
    return STEP_FAILED;
}

static StepResult survive_record_failure(Run *run, const Machine *machine, const Plan *plan, GError **error) {
    bool hopeless = kube_error_is_refusal(*error) || ++run->progress.record_failures >= MAX_RECORD_FAILURES;
    if (!machine->release_now || !hopeless || kube_error_is(*error, KUBE_ERROR_STOPPED))
        return hold_for_failure(run, REASON_RECORD_FAILED, *error);
    const Write *write = plan->writes->pdata[0];
    g_autofree char *record = cJSON_PrintUnformatted(cJSON_GetObjectItemCaseSensitive(write->body, "data"));
    g_autofree char *subject = resource_subject(KIND_MACHINE, machine->meta.namespace, machine->meta.name);
    log_line(LOG_ERROR, subject, reason_name(REASON_RELEASE_RECORDED), "This line is the only record: %s (%s)", record,
             (*error)->message);
    g_clear_error(error);
    run->progress.record_logged = true;
    return STEP_AGAIN;
}

/* Two workers that both counted 9 of 10 releases would make 11. So one at a time counts again and records. */
static StepResult take_ticket(Run *run) {
    run->has_ticket = !atomic_flag_test_and_set(&run->mcm->recording);
    if (!run->has_ticket)
        run->work->again_in = RETRY_AFTER_CONFLICT;
    return run->has_ticket ? STEP_AGAIN : STEP_REST;
}

static void return_ticket(Run *run) {
    if (run->has_ticket)
        atomic_flag_clear(&run->mcm->recording);
    run->has_ticket = false;
}

static bool gives_head_start(Run *run) {
    gint64 now = g_get_monotonic_time();
    if (!run->progress.repoint_at)
        run->progress.repoint_at = now + STAND_IN_HEAD_START;
    run->work->again_in = MAX(run->progress.repoint_at - now, 0);
    return run->work->again_in > 0;
}

static StepResult carry_out(Run *run, const OrphanFacts *facts, const Plan *plan, GError **error) {
    Actor *actor = run->mcm->actor;
    bool advances = actor_advances(actor, plan), records = plan->reason == REASON_RELEASE_RECORDED;
    if (records && advances && !run->has_ticket)
        return take_ticket(run);
    if (advances && plan->reason == REASON_REPOINTED && gives_head_start(run))
        return STEP_REST;
    run->progress.repoint_at = 0;
    bool applied = actor_apply(actor, &facts->machine->meta, plan, error);
    return_ticket(run);
    if (!applied)
        return records ? survive_record_failure(run, facts->machine, plan, error)
                       : hold_for_failure(run, REASON_REQUEST_FAILED, *error);
    if (advances)
        return STEP_AGAIN;
    run->progress.reason = reason_tone(plan->reason) == TONE_ACTION ? REASON_OBSERVING : plan->reason;
    actor_schedule(plan, run->work);
    if (!facts->target_fault)
        return STEP_REST;
    g_set_error_literal(error, KUBE_ERROR, KUBE_ERROR_TRANSPORT, facts->target_fault);
    return STEP_FAILED;
}

static StepResult take_step(Run *run, GError **error) {
    Mcm *mcm = run->mcm;
    g_auto(OrphanFacts) facts = {0};
    g_auto(Plan) plan = {0};
    run->progress = orphan_table_recall(mcm->orphans, run->cached, &facts);
    facts.recorded = run->progress.record_logged;
    if (!mcm->policy->mcm_lease)
        facts.mcm = MCM_ALIVE;
    if (!orphan_facts_gather(mcm->clusters, mcm->policy, &run->cached->meta, &facts, error))
        return hold_for_failure(run, REASON_REQUEST_FAILED, *error);
    run->is_orphan = facts.machine && orphan_is_ours(facts.machine, facts.class);
    if (!facts.machine || !machine_awaits_mcm(facts.machine))
        return STEP_REST;
    if (orphan_is_due_for_release(&facts, mcm->policy)) {
        if (!mcm_enter_target(mcm, run->work))
            return STEP_REST;
        bool gathered = orphan_facts_gather_release(mcm->clusters, mcm->policy, &facts, error);
        mcm_leave_target(mcm);
        if (!gathered)
            return hold_for_failure(run, REASON_REQUEST_FAILED, *error);
    }
    if (mcm->policy->mcm_lease && facts.mcm == MCM_ALIVE && !orphan_table_mcm_is_alive(mcm->orphans, run->cached))
        return STEP_AGAIN; /* it lapsed while we read */
    orphan_decide(&facts, mcm->policy, &plan);
    return carry_out(run, &facts, &plan, error);
}

bool orphan_reconcile(Mcm *mcm, const Machine *cached, Work *work, GError **error) {
    Run run = {.mcm = mcm, .cached = cached, .work = work, .is_orphan = true};
    StepResult result = STEP_AGAIN;
    for (int step = 0; result == STEP_AGAIN && step < MAX_STEPS; step++) {
        result = take_step(&run, error);
        orphan_table_update(mcm->orphans, cached, run.progress);
    }
    return_ticket(&run);
    if (!run.is_orphan) {
        orphan_table_remove(mcm->orphans, work->namespace, work->name);
        mcm_request_sweep(mcm, &mcm->stand_in_sweep, "orphan-ended");
    } else if (mcm->policy->mcm_lease && run.progress.reason != REASON_STAND_IN_IN_USE &&
               orphan_table_start_pulse(mcm->orphans, work->namespace)) {
        loop_enqueue(&mcm->mcm_lease, work->namespace, mcm->policy->mcm_lease, "orphan");
    }
    return result == STEP_AGAIN ? actor_fail_to_settle(error) : result == STEP_REST;
}
