#include "handlers/machine/machine.h"

#include "handlers/machine/preservation.h"

bool hold_if_paused(const Machine *machine, Plan *plan) {
    if (!machine->paused)
        return false;
    plan_because(plan, REASON_PAUSED, "The Machine is paused by " ANNOTATION_PAUSED);
    plan_next(
        plan,
        "mcm-keeper writes nothing to the Machine or its Node until that annotation is removed. MCM is not paused%s",
        machine->meta.deleted_at ? "." : ", and replaces the Machine if it fails. To keep its VM, preserve it.");
    return true;
}

bool hold_for_class_kind(const Machine *machine, Plan *plan) {
    if (!*machine->unknown_class_kind)
        return false;
    plan_because(plan, REASON_CLASS_KIND_UNKNOWN, "The Machine's class is of the kind \"%.64s\", not a " MCM_CLASS_KIND,
                 machine->unknown_class_kind);
    plan_next(plan, "Nothing: such a class may well exist, so the Machine is left to MCM.");
    return true;
}

static void explain_deletion(const Machine *machine, Plan *plan) {
    if (machine_awaits_mcm(machine)) {
        plan_because(plan, REASON_DELETING, "MCM is deleting the Machine with its MachineClass %s",
                     machine->class_name);
        plan_next(plan, "MCM drains the Node and deletes VM, Node and Machine. The label " LABEL_FORCE_DELETION
                        "=True skips the drain.");
    } else {
        plan_because(plan, REASON_DELETING, "The Machine is deleting, and MCM's finalizer is gone");
        plan_next(plan, "It goes once its other finalizers are removed: %s", machine->meta.finalizers);
    }
}

void machine_decide(const Machine *machine, bool has_class, const Node *node, const Policy *policy, gint64 now,
                    Plan *plan) {
    if (hold_if_paused(machine, plan) || hold_for_class_kind(machine, plan))
        return;
    if (machine->meta.deleted_at) {
        explain_deletion(machine, plan);
        return;
    }
    if (machine->is_reclaim) {
        plan_because(plan, REASON_RECLAIM_PREPARED,
                     "The Machine was made to reclaim its VM, and is about to be deleted");
        return;
    }
    preservation_decide(machine, node, policy, now, plan);
    if (!has_class && !plan->write && reason_severity(plan->reason) != SEVERITY_HOLD) { /* a hold is graver */
        plan_rests_on(plan, FACTS(FACT_CLASS));
        plan_because(plan, REASON_CLASS_MISSING, "MachineClass \"%s\" is missing, so MCM cannot manage the Machine",
                     machine->class_name);
        plan_next(plan, "MCM is woken when the class returns. If the Machine is deleted first, it becomes an orphan.");
    }
}
