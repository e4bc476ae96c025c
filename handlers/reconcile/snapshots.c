#include "handlers/reconcile/snapshots.h"

#include "handlers/reconcile/holds.h"

#include <string.h>

void snapshots_decide(const MachineClass *class, const Snapshot *snapshot, const Policy *policy, Plan *plan) {
    if (snapshot) {
        if (snapshot->state != SNAPSHOT_SOUND)
            hold_for_snapshot(snapshot, plan);
    } else if (strlen(class->content) > SNAPSHOT_MAX_CONTENT) {
        plan_because(plan, REASON_SNAPSHOT_UNUSABLE,
                     "The class has no snapshot: it is larger than a ConfigMap's 1 MiB");
    } else {
        plan_create(plan, KIND_CONFIG_MAP, policy->state_namespace, snapshot_build(class));
        plan_because(plan, REASON_SNAPSHOT_SAVED, "Saving the snapshot with fingerprint %s", class->fingerprint.hex);
    }
}

bool snapshots_may_remove(const Snapshot *snapshot, const Policy *policy) {
    return snapshot->state != SNAPSHOT_NEWER_FORMAT && *snapshot->class_namespace &&
           (!*policy->namespace || g_str_equal(snapshot->class_namespace, policy->namespace));
}

bool snapshots_is_used_by(const Snapshot *snapshot, const Object *user) {
    const MachineClass *class = user->kind == KIND_MACHINE_CLASS ? (const MachineClass *)user : NULL;
    const char *fingerprint = class ? class->fingerprint.hex : ((const Machine *)user)->class_fingerprint;
    return !(class && class->stand_in) && g_str_equal(user->namespace, snapshot->class_namespace) &&
           g_str_equal(fingerprint, snapshot->fingerprint.hex);
}
