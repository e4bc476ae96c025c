#include "handlers/reconcile/machine.h"

#include "handlers/reconcile/holds.h"
#include "handlers/reconcile/preservation.h"

static void leave_deletion_to_others(const Machine *machine, Plan *plan) {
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
        leave_deletion_to_others(machine, plan);
        return;
    }
    preservation_decide(machine, node, policy, now, plan);
    if (!has_class && !plan->write && reason_tone(plan->reason) != TONE_HOLD) { /* there is nothing graver to say */
        plan->rests_on = FACT_CLASS;
        plan_because(plan, REASON_CLASS_MISSING, "MachineClass \"%s\" is missing, so MCM cannot manage the Machine",
                     machine->class_name);
        plan_next(plan, "MCM is woken when the class returns. If the Machine is deleted first, it becomes an orphan.");
    }
}
