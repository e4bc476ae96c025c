#include "handlers/reconcile/holds.h"

bool hold_if_paused(const Machine *machine, Plan *plan) {
    if (!machine->paused)
        return false;
    plan_because(plan, REASON_PAUSED, "The Machine is paused by " ANNOTATION_PAUSED "=true");
    plan_next(plan, "Nothing is written to the Machine or its Node until that annotation is removed.");
    return true;
}

void hold_for_snapshot(const Snapshot *snapshot, Plan *plan) {
    plan_because(plan, REASON_SNAPSHOT_UNUSABLE, "The class's snapshot, ConfigMap %s/%s, %s", snapshot->meta.namespace,
                 snapshot->meta.name, snapshot_fault(snapshot));
    plan_next(plan,
              "Nothing, until the class returns, the ConfigMap is deleted or you set " ANNOTATION_RELEASE "=now.");
}
