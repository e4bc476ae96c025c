#include "handlers/diagnosis/prediction.h"

#include "handlers/deletion/orphan.h"
#include "handlers/deletion/stand_in.h"
#include "handlers/machine/machine.h"

static bool waits_for_keeper(const Plan *plan) {
    if (plan->write || plan->reason == REASON_RELEASE_LIMIT_REACHED)
        return true;
    return reason_severity(plan->reason) == SEVERITY_WAIT && plan->reason != REASON_STAND_IN_IN_USE;
}

void prediction_allow_for_keeper(KeeperState keeper, Plan *plan) {
    if (keeper == KEEPER_ENFORCES || !waits_for_keeper(plan))
        return;
    if (keeper == KEEPER_NOT_FOUND) {
        plan_next(plan, "Nothing, unless an instance runs without a Lease. If one does: %s",
                  plan->next ? plan->next : "that step is taken now.");
    } else if (keeper == KEEPER_OBSERVES) {
        plan_because(plan, REASON_OBSERVING, "The instance only observes, and so leaves this undone: %s",
                     plan->message);
        plan_next(plan, "Nothing, until it runs with --mode=enforce.");
    } else {
        plan_because(plan, REASON_KEEPER_DOWN, "No replica of mcm-keeper is alive to go on with this: %s",
                     plan->message);
        plan_next(plan, "Nothing, until one runs.");
    }
}

void prediction_allow_for_unseen_node(const Machine *machine, Plan *plan) {
    plan_drop_step(plan);
    plan_because(plan, REASON_DRAINING, "The release is under way, in a target cluster that this command cannot see");
    if (machine->drain_since)
        plan_next(plan, "The drain ends when the pods are gone, or at %s.",
                  time_format(machine->drain_since + machine->drain_timeout).text);
}

void prediction_from_notes(const Machine *machine, bool is_orphan, const Policy *policy, Plan *plan) {
    plan->is_orphan = is_orphan || machine->orphan_since || machine->drain_since || machine_names_stand_in(machine);
    if (hold_if_paused(machine, plan) || hold_for_class_kind(machine, plan))
        return;
    if (machine->drain_since)
        plan_because(plan, REASON_DRAINING, "The release has been draining Node %s since %s", machine->node_name,
                     time_format(machine->drain_since).text);
    else if (machine->orphan_since && !policy->orphan_release)
        plan_because(plan, REASON_RELEASE_DISABLED, "--orphan-release is off, and no stand-in can be made");
    else if (machine->orphan_since)
        plan_because(plan, REASON_GRACE_PERIOD, "No stand-in can be made, and the grace period ends at %s",
                     time_format(orphan_grace_end(machine, policy, machine->orphan_since)).text);
    else if (machine_names_stand_in(machine))
        plan_because(plan, REASON_STAND_IN_IN_USE, "MCM is deleting the Machine with the stand-in %s",
                     machine->class_name);
    else if (is_orphan)
        plan_because(plan, REASON_CLASS_MISSING, "MachineClass \"%s\" is missing or unusable", machine->class_name);
    else
        plan_because(plan, REASON_DELETING, "The Machine is deleting");
    plan_next(plan, "Not known, since some of the facts cannot be read.");
}

void prediction_allow_for_failure(Reason reason, Plan *plan) {
    plan_drop_step(plan);
    plan_because(plan, reason, "A request that the instance makes for this Machine fails");
    plan_next(plan, "It is retried. The Machine's Events and the instance's log give the cause.");
}
