#include "handlers/machine/secret_change.h"

void secret_change_decide(const Machine *machine, const char *secret, Plan *plan) {
    if (machine->paused || machine->reconcile_requested || !machine_has_room(machine, 0))
        return;
    patch_annotation(plan_patch(plan, &machine->meta), ANNOTATION_OPERATION, OPERATION_RECONCILE);
    plan_because(plan, REASON_SECRET_CHANGED, "Asking for a wake: the provider has failed, and Secret %s has changed",
                 secret);
}
