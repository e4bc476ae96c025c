#include "handlers/reconcile/orphan.h"

#include "handlers/reconcile/holds.h"
#include "handlers/reconcile/machine.h"
#include "handlers/reconcile/release.h"
#include "handlers/reconcile/stand_in.h"

/* Secrets are not watched, so a timer notices when they come or go. */
#define SECRET_RECHECK (30 * SECOND)

void orphan_facts_clear(OrphanFacts *facts) {
    object_unref(facts->machine);
    object_unref(facts->class);
    object_unref(facts->snapshot);
    object_unref(facts->stand_in);
    object_unref(facts->node);
    g_free(facts->mcm_fault);
    g_free(facts->target_fault);
    g_clear_pointer(&facts->records, g_ptr_array_unref);
    g_clear_pointer(&facts->pods, g_ptr_array_unref);
    *facts = (OrphanFacts){0};
}

bool orphan_is_ours(const Machine *machine, const MachineClass *class) {
    return machine_awaits_mcm(machine) && (!class || stand_in_is_named_by(machine));
}

static void reset_grace(const Machine *machine, const char *cause, Plan *plan) {
    cJSON *patch = plan_patch(plan, &machine->meta);
    patch_annotation(patch, ANNOTATION_ORPHAN_SINCE, NULL);
    patch_annotation(patch, ANNOTATION_DRAIN_SINCE, NULL);
    plan_because(plan, REASON_GRACE_RESET, "Cancelling the grace period: %s", cause);
}

static bool hold_for_mcm(const OrphanFacts *facts, const Policy *policy, Plan *plan) {
    if (facts->mcm == MCM_ALIVE)
        return false;
    if (facts->mcm_fault)
        plan_because(plan, REASON_MCM_DOWN, "MCM may be down: %s", facts->mcm_fault);
    else if (facts->mcm == MCM_DOWN)
        plan_because(plan, REASON_MCM_DOWN, "The class is gone, and MCM is not renewing its Lease %s",
                     policy->mcm_lease);
    else
        plan_because(plan, REASON_WAITING_FOR_MCM, "The class is gone; waiting to see MCM renew its Lease %s",
                     policy->mcm_lease);
    plan_next(plan, "Nothing, until MCM renews its Lease: Gardener stops MCM when VMs must survive.");
    return true;
}

static bool hold_for_namespace(bool terminating, const char *namespace, const char *needed, Plan *plan) {
    if (!terminating)
        return false;
    plan_because(plan, REASON_NAMESPACE_TERMINATING, "Namespace %s is being deleted, so no %s can be created in it",
                 namespace, needed);
    plan_next(plan, "Nothing, until you set " ANNOTATION_RELEASE "=now.");
    return true;
}

static void decide_stand_in(const OrphanFacts *facts, const Policy *policy, Plan *plan) {
    stand_in_decide(facts, plan);
    if (plan->reason == REASON_SETTLED) {
        plan_because(plan, REASON_STAND_IN_IN_USE, "MCM is deleting the Machine with the stand-in %s",
                     facts->machine->class_name);
        plan_next(plan, "MCM drains the Node and deletes VM, Node and Machine. Only " ANNOTATION_RELEASE
                        "=now cuts that short.");
        plan->recheck_at = facts->now + SECRET_RECHECK;
    }
    if (!plan->writes)
        return;
    bool creates = ((const Write *)plan->writes->pdata[0])->verb == WRITE_CREATE;
    Plan hold = {0};
    if (hold_for_namespace(creates && facts->namespace_terminating, facts->machine->meta.namespace, "stand-in",
                           &hold) ||
        hold_for_mcm(facts, policy, &hold)) {
        plan_clear(plan);
        *plan = hold;
    }
}

/* False once nothing stands between the orphan and its release. */
static bool await_release(const OrphanFacts *facts, const Policy *policy, Plan *plan) {
    const Machine *machine = facts->machine;
    gint64 end = (machine->orphan_since ? machine->orphan_since : facts->now) + policy->orphan_grace;
    if (hold_for_namespace(facts->state_namespace_terminating && !facts->recorded, policy->state_namespace,
                           "release record", plan) ||
        hold_for_mcm(facts, policy, plan))
        return true;
    if (!machine->orphan_since) {
        patch_annotation(plan_patch(plan, &machine->meta), ANNOTATION_ORPHAN_SINCE, time_format_micro(facts->now).text);
        plan_because(plan, REASON_GRACE_STARTED, "Starting the grace period: %s", release_cause(facts));
    } else if (!policy->orphan_release) {
        plan_because(plan, REASON_RELEASE_DISABLED, "--orphan-release is off, and %s", release_cause(facts));
    } else if (facts->now < end) {
        plan_because(plan, REASON_GRACE_PERIOD, "Waiting until %s before the last resort: %s", time_format(end).text,
                     release_cause(facts));
    } else {
        return false;
    }
    if (policy->orphan_release)
        plan_next(plan,
                  "Unless the class returns, the release begins in %s: record, drain, delete the Node, "
                  "remove MCM's finalizer. The VM is not deleted.",
                  duration_format(end - facts->now).text);
    else
        plan_next(plan, "Nothing, until the class returns or you set " ANNOTATION_RELEASE "=now.");
    plan->recheck_at = MIN(end > facts->now ? end : G_MAXINT64, facts->now + SECRET_RECHECK);
    return true;
}

/* Fills the plan, or returns false when the Machine is due for release. */
static bool decide_short_of_release(const OrphanFacts *facts, const Policy *policy, Plan *plan) {
    const Machine *machine = facts->machine;
    gint64 since = machine->orphan_since;
    if (hold_if_paused(machine, plan))
        return true;
    if (!orphan_is_ours(machine, facts->class)) {
        if (since || machine->drain_since)
            reset_grace(machine, "the class is back", plan);
        else
            machine_decide(machine, facts->class, NULL, policy, facts->now, plan);
        return true;
    }
    if (machine->release_now)
        return false;

    if (since && (since <= facts->mcm_silent_at || since > facts->now + MAX_CLOCK_SKEW))
        reset_grace(machine, "MCM has not been alive throughout", plan);
    else if (facts->class || stand_in_can_be_made(facts))
        decide_stand_in(facts, policy, plan);
    else if (facts->snapshot && facts->snapshot->state != SNAPSHOT_SOUND)
        hold_for_snapshot(facts->snapshot, plan);
    else
        return await_release(facts, policy, plan);
    return true;
}

bool orphan_is_due_for_release(const OrphanFacts *facts, const Policy *policy) {
    g_auto(Plan) plan = {0};
    return facts->machine && machine_awaits_mcm(facts->machine) && !decide_short_of_release(facts, policy, &plan);
}

void orphan_decide(const OrphanFacts *facts, const Policy *policy, Plan *plan) {
    if (!decide_short_of_release(facts, policy, plan))
        release_decide(facts, policy, plan);
}
