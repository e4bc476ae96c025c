#include "handlers/deletion/orphan.h"

#include "handlers/class/class.h"
#include "handlers/deletion/collector.h"
#include "handlers/deletion/disown.h"
#include "handlers/deletion/drain.h"
#include "handlers/deletion/holds.h"
#include "handlers/deletion/release.h"
#include "handlers/deletion/stand_in.h"
#include "handlers/deletion/stand_in_content.h"
#include "handlers/machine/machine.h"
#include "handlers/machine/wake.h"
#include "handlers/records/records.h"

/* Timers notice when Secrets come or go, since they are not watched, and when a Node without a Machine does. */
#define SECRET_RECHECK (30 * SECOND)
#define CALM_RECHECK MINUTE /* while none is missing; an error of MCM's brings the Machine back sooner */

#define NO_CREDENTIALS "Secret %s is missing, and MCM cannot delete the VM without its credentials"

bool orphan_is_evident(const Machine *machine, const MachineClass *class) {
    if (!machine_awaits_mcm(machine) || *machine->unknown_class_kind)
        return false;
    return !class || machine_class_is_given_up(class) || machine_names_stand_in(machine);
}

/* A restored Machine can bring a start that lies shortly before its new deletion. */
gint64 orphan_grace_end(const Machine *machine, const Policy *policy, gint64 now) {
    return MAX(machine->orphan_since ? machine->orphan_since : now, machine->meta.deleted_at) + policy->orphan_grace;
}

static void delete_record(const OrphanFacts *facts, const char *cause, Plan *plan) {
    const Object *record = &facts->record->meta;
    plan_step(plan, write_delete(record));
    /* It is the only trace of the VM, should the Machine be gone. */
    plan_rests_on_if_used(plan, FACTS(FACT_MACHINE, FACT_CLASS, FACT_OTHER_VMS));
    plan_because(plan, REASON_RELEASE_CANCELLED, "Deleting the release record %s/%s: %s", record->namespace,
                 record->name, cause);
}

/* Undoes what led towards a release, the record first. False when nothing is left of it. */
static bool cancel_release(const OrphanFacts *facts, const char *cause, Plan *plan) {
    const Machine *machine = facts->machine;
    if (facts->record) {
        delete_record(facts, cause, plan);
        return true;
    }
    if (!machine->orphan_since && !machine->drain_since)
        return false;
    cJSON *patch = plan_patch(plan, &machine->meta);
    patch_annotation(patch, ANNOTATION_ORPHAN_SINCE, NULL);
    drain_patch_reset(patch);
    plan_rests_on_if_used(plan, FACTS(FACT_CLASS, FACT_OTHER_VMS));
    plan_because(plan, REASON_GRACE_RESET, "Cancelling the grace period: %s", cause);
    return true;
}

static const char *lacking_secret(const OrphanFacts *facts) {
    if (facts->credentials_gone)
        return facts->secrets.credentials;
    return facts->user_data_gone ? facts->secrets.user_data : NULL;
}

/* MCM waits 10 minutes after a Secret has failed it. The note lets us wake it, also after a restart. */
static void follow_secrets(const OrphanFacts *facts, Plan *plan) {
    const Machine *machine = facts->machine;
    const char *lacking = lacking_secret(facts);
    if (lacking && !g_str_equal(lacking, machine->missing_secret) && machine_has_room(machine, 0)) {
        patch_annotation(plan_patch(plan, &machine->meta), ANNOTATION_MISSING_SECRET, lacking);
        plan_because(plan, REASON_SECRET_NOTED, "Noting that Secret %s is missing", lacking);
    } else if (!lacking && *machine->missing_secret && !plan->is_orphan) { /* an orphan is woken by a repoint */
        patch_annotation(plan_patch(plan, &machine->meta), ANNOTATION_MISSING_SECRET, NULL);
        plan_wake(plan, machine);
        plan_because(plan, REASON_SECRET_RETURNED, "Waking MCM: Secret %s is no longer missing",
                     machine->missing_secret);
    }
}

static bool has_kept_mcm_waiting(const OrphanFacts *facts) {
    const Machine *machine = facts->machine;
    return *machine->missing_secret || (facts->class && facts->class->meta.created_at >= machine->meta.deleted_at &&
                                        !g_str_equal(facts->class->meta.uid, machine->class_uid));
}

static bool decide_stamps(const OrphanFacts *facts, Plan *plan) {
    if (facts->bookkeeping_aside)
        return false;
    wake_decide(facts->machine, facts->class != NULL, &facts->published, plan);
    if (!plan->write && facts->class)
        follow_secrets(facts, plan);
    if (!plan->write)
        return false;
    bool ends_wait = plan->wakes && has_kept_mcm_waiting(facts);
    if (ends_wait || (plan->wakes && facts->machine->task != TASK_DRAIN)) /* or one that we have not noticed */
        drain_patch_full_timeout(plan->write->body, facts->machine, facts->now);
    disown_before_wake(facts, ends_wait, plan);
    return true;
}

static void hold_for_credentials(const OrphanFacts *facts, Plan *plan) {
    plan_because(plan, REASON_SECRET_MISSING, NO_CREDENTIALS, facts->secrets.credentials);
    plan_next(plan, "MCM is woken when you create that Secret.%s",
              plan->is_orphan ? " Only " ANNOTATION_RELEASE "=now releases the Machine without that." : "");
}

/* The Machine has a class, or can get a stand-in. */
static void decide_with_class(const OrphanFacts *facts, const Policy *policy, Plan *plan) {
    if (cancel_release(facts, facts->class ? "the Machine has a class" : "a stand-in can be made", plan))
        return;
    if (decide_stamps(facts, plan))
        return;
    if (facts->credentials_gone)
        hold_for_credentials(facts, plan);
    else if (plan->is_orphan)
        stand_in_decide(facts, policy, plan);
    else
        machine_decide(facts->machine, facts->class != NULL, NULL, policy, facts->now, plan);
}

/* What lets MCM delete the VM after all, besides the class's return. It starts with a space, or is empty. */
static char *describe_rescue(const OrphanFacts *facts) {
    if (collector_has_vms_at_risk(facts))
        return collector_describe(facts->other_vms);
    if (facts->credentials_gone)
        return g_strdup_printf(" Creating Secret %.253s before that lets MCM delete the VM.",
                               facts->secrets.credentials);
    return g_strdup(facts->history ? " Look at the history's last revision, and apply it before that." : "");
}

static void await_release(const OrphanFacts *facts, const Policy *policy, gint64 end, Plan *plan) {
    const Machine *machine = facts->machine;
    g_autofree char *cause = release_cause(facts);
    g_autofree char *rescue = describe_rescue(facts);
    const char *cure = facts->credentials_gone ? "the credentials return" : "the class returns";
    if (!machine->orphan_since) {
        if (hold_for_record_namespace(facts, policy, plan))
            return;
        patch_annotation(plan_patch(plan, &machine->meta), ANNOTATION_ORPHAN_SINCE, time_format_micro(facts->now).text);
        plan_rests_on_if_used(plan, FACTS(FACT_CLASS, FACT_OTHER_VMS));
        plan_because(plan, REASON_GRACE_STARTED, "Starting the grace period: %s", cause);
    } else if (!policy->orphan_release) {
        plan_because(plan, REASON_RELEASE_DISABLED, "--orphan-release is off, and %s", cause);
    } else {
        plan_because(plan, REASON_GRACE_PERIOD, "Waiting until %s before the last resort: %s", time_format(end).text,
                     cause);
        plan->recheck_at = end;
    }
    if (policy->orphan_release)
        plan_next(plan,
                  "Unless %s, the release begins in %s: record, drain, delete the Node, "
                  "remove MCM's finalizer. " FATE_OF_UNOWNED_VM "%s",
                  cure, duration_format(end - facts->now).text, rescue);
    else
        plan_next(plan, "Nothing, until %s or you set " ANNOTATION_RELEASE "=now.%s", cure, rescue);
}

static void decide_last_resort(const OrphanFacts *facts, const Policy *policy, Plan *plan) {
    if (orphan_facts_lack(facts, FACTS(FACT_MCM), plan))
        return;
    gint64 since = facts->machine->orphan_since, end = orphan_grace_end(facts->machine, policy, facts->now);
    if (since && (since <= facts->mcm.silent_at || since > facts->now + MAX_CLOCK_SKEW)) {
        cancel_release(facts, "MCM has not been alive throughout", plan);
        return;
    }
    bool due = since && policy->orphan_release && facts->now >= end;
    if (facts->record && (!due || facts->record->trigger != TRIGGER_AUTOMATIC)) { /* no limit counted an operator's */
        delete_record(facts, "the release is no longer asked for", plan);
        return;
    }
    if (decide_stamps(facts, plan) || hold_for_mcm(facts, policy, plan))
        return;
    if (due)
        release_decide(facts, policy, plan);
    else
        await_release(facts, policy, end, plan);
}

static void recheck(const OrphanFacts *facts, Plan *plan) {
    bool awaits_change = lacking_secret(facts) || collector_has_vms_at_risk(facts);
    if (!facts->secrets.credentials && !awaits_change)
        return;
    gint64 at = facts->now + (awaits_change ? SECRET_RECHECK : CALM_RECHECK);
    plan->recheck_at = plan->recheck_at ? MIN(plan->recheck_at, at) : at;
}

/* MCM would delete that VM without a check, and a release would drain its Node. */
static void spare_vm_in_use(const OrphanFacts *facts, Plan *plan) {
    if (cancel_release(facts, "another Machine uses the VM", plan))
        return;
    if (facts->machine->release_now) {
        release_leaving_vm_to_its_user(facts, plan);
        return;
    }
    if (machine_names_stand_in(facts->machine) && *facts->machine->original_class) {
        stand_in_take_back(facts, plan);
        return;
    }
    plan_because(plan, REASON_VM_IN_USE,
                 "Machine %s/%s has the same providerID, so MCM would delete a VM that is in use",
                 facts->vm_user->meta.namespace, facts->vm_user->meta.name);
    plan_next(plan, "Nothing, until that Machine is deleted too, or you set " ANNOTATION_RELEASE
                    "=now, which lets this one go and leaves the Node alone.");
}

/* A reclaim that looked in the wrong place would prove nothing, and its VM has a record already. */
bool orphan_has_content(const OrphanFacts *facts) {
    return orphan_facts_content(facts) && (!facts->machine->is_reclaim || stand_in_locates_vm(facts));
}

/* Whether the orphan has a stand-in, or can get one. */
static bool can_have_stand_in(const OrphanFacts *facts) {
    return orphan_has_content(facts) && !facts->credentials_gone && !collector_has_vms_at_risk(facts);
}

/* It is never released. The controller of reclaims takes it away. */
static void hold_reclaim(const OrphanFacts *facts, Plan *plan) {
    if (facts->machine->release_now)
        plan_because(plan, REASON_RECLAIM_HELD, "An operator set " ANNOTATION_RELEASE "=now");
    else if (!orphan_has_content(facts))
        plan_because(plan, REASON_RECLAIM_HELD, "No content of a class is known that looks where the VM was made");
    else if (facts->credentials_gone)
        plan_because(plan, REASON_RECLAIM_HELD, NO_CREDENTIALS, facts->secrets.credentials);
    else
        plan_because(plan, REASON_RECLAIM_HELD,
                     "A stand-in would let MCM's collector destroy other VMs that have no Machine");
    plan_next(plan, "Unless that changes soon, the reclaim is given up. This Machine then goes, and the record stays.");
}

static void decide_orphan(const OrphanFacts *facts, const Policy *policy, Plan *plan) {
    const Machine *machine = facts->machine;
    if (machine->is_reclaim && machine->release_now) {
        hold_reclaim(facts, plan);
        return;
    }
    if (orphan_facts_lack(facts, FACTS(FACT_VM_USER), plan))
        return;
    if (facts->vm_user && (!machine->vm_is_deleted || machine->release_now)) {
        spare_vm_in_use(facts, plan);
        return;
    }
    if (machine->release_now) {
        release_decide(facts, policy, plan);
        return;
    }
    bool needs_new_stand_in = !facts->stand_in && orphan_has_content(facts) && !facts->credentials_gone;
    if (needs_new_stand_in && orphan_facts_lack(facts, FACTS(FACT_OTHER_VMS), plan))
        return;
    if (needs_new_stand_in && facts->other_vms_are_unknown) {
        if (!hold_for_mcm(facts, policy, plan))
            hold_for_target(facts, FACTS(FACT_OTHER_VMS), plan);
    } else if (can_have_stand_in(facts) || (facts->class && facts->credentials_gone)) {
        decide_with_class(facts, policy, plan);
    } else if (machine->is_reclaim) {
        hold_reclaim(facts, plan);
    } else if (facts->snapshot && facts->snapshot->state != SNAPSHOT_SOUND) {
        hold_for_snapshot(facts->snapshot, plan);
    } else {
        decide_last_resort(facts, policy, plan);
    }
}

void orphan_decide(const OrphanFacts *facts, const Policy *policy, Plan *plan) {
    const Machine *machine = facts->machine;
    plan->needs[FACT_MACHINE] = plan->needs[FACT_CLASS] = READ_CACHED;
    plan->is_orphan = orphan_is_evident(machine, facts->class);
    if (hold_if_paused(machine, plan)) {
        if (machine->orphan_since) /* a silence of MCM's during the pause ends the grace period too */
            plan->needs[FACT_MCM] = READ_CACHED;
        return;
    }
    if (hold_for_class_kind(machine, plan) || orphan_facts_lack(facts, FACTS(FACT_RECORD), plan))
        return;

    /* MCM cannot come back to a namespace that is being deleted, so there a class is of no use. */
    if (!plan->is_orphan && machine->release_now) {
        if (orphan_facts_lack(facts, FACTS(FACT_NAMESPACE), plan) ||
            (facts->namespace_terminating && orphan_facts_lack(facts, FACTS(FACT_MCM), plan)))
            return;
        plan->is_orphan = facts->namespace_terminating && facts->mcm.state == MCM_DOWN;
    }

    /* An operator's release does not depend on reading what it makes no use of. */
    if (!plan->is_orphan || !machine->release_now) {
        if (orphan_facts_lack(facts, FACTS(FACT_STAND_IN, FACT_SNAPSHOT, FACT_SECRETS), plan))
            return;
        plan->is_orphan |= facts->user_data_gone;
    }
    if (plan->is_orphan)
        decide_orphan(facts, policy, plan);
    else
        decide_with_class(facts, policy, plan);
    plan_fit(plan, machine);
    recheck(facts, plan);
}
