#include "handlers/reconcile/class.h"

#include "handlers/reconcile/holds.h"

#include <string.h>

void class_decide_stamp(const MachineClass *class, gint64 highest_seen, Plan *plan) {
    if (class->stand_in)
        return;
    if (!class->stamp_is_due && highest_seen <= class->stamp) {
        if (class->our_entry && class->stamp > 1) /* no manifest has an earlier stamp than the first */
            plan_disown_fields(plan, &class->meta, class->our_entry);
        return;
    }
    /* A PUT that missed the webhook can drop or rewind the stamp. The Machines remember how far it was. */
    gint64 known = MAX(class->stamp, highest_seen);
    bool first = !known && !class->reconcile_requested;
    ShortText stamp = integer_format(first ? 1 : stamp_next(known));
    cJSON *patch = plan_patch(plan, &class->meta);
    patch_annotation(patch, ANNOTATION_GENERATION, stamp.text);
    patch_annotation(patch, ANNOTATION_DIGEST, class->digest.hex);
    if (class->reconcile_requested)
        patch_annotation(patch, ANNOTATION_OPERATION, NULL);
    if (first)
        plan_because(plan, REASON_STAMPED, "Giving the class its first stamp");
    else
        plan_because(plan, REASON_STAMPED, "Raising the stamp to %s for a write that missed the webhook", stamp.text);
}

void class_decide_snapshot(const MachineClass *class, const Snapshot *snapshot, const Policy *policy, Plan *plan) {
    if (snapshot) {
        if (snapshot->state != SNAPSHOT_SOUND)
            hold_for_snapshot(snapshot, plan);
    } else if (strlen(class->content) > SNAPSHOT_MAX_CONTENT) {
        plan_because(plan, REASON_SNAPSHOT_UNUSABLE,
                     "The class has no snapshot: it is larger than a ConfigMap's 1 MiB");
    } else {
        plan_step(plan, write_create(KIND_SNAPSHOT, policy->state_namespace,
                                     snapshot_build(class->meta.namespace, class->meta.name, class->content)));
        plan_because(plan, REASON_SNAPSHOT_SAVED, "Saving the snapshot with fingerprint %s", class->fingerprint.hex);
    }
}
