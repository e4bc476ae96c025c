#include "handlers/class/class.h"

#include <string.h>

void class_decide_stamp(const MachineClass *class, gint64 highest_seen, gint64 now, Plan *plan) {
    if (class->stand_in || class->is_full)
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
    if (!first)
        patch_annotation(patch, ANNOTATION_STREAK, streak_spell(streak_extend(class->streak, now)).text);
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

gint64 class_pace(gint64 *next_allowed_at, gint64 now) {
    gint64 wait = *next_allowed_at - (ROUNDS_AT_ONCE - 1) * ROUND_INTERVAL - now;
    if (wait > 0)
        return wait;
    *next_allowed_at = MAX(*next_allowed_at, now) + ROUND_INTERVAL;
    return 0;
}

void class_explain_restless(const MachineClass *class, bool is_paced, Plan *plan) {
    const char *writer = *class->writer ? class->writer : "an unknown writer";
    if (is_paced)
        plan_because(plan, REASON_CLASS_RESTLESS,
                     "The class keeps changing, last by %.128s, so it is saved, stamped and its Machines are woken "
                     "only every %s",
                     writer, duration_format(ROUND_INTERVAL).text);
    else
        plan_because(plan, REASON_CLASS_RESTLESS,
                     "The class has changed again after each of our last %d stamps, last by %.128s. The stamp now "
                     "holds still, and its Machines are woken without it",
                     FULL_STREAK, writer);
}

void hold_for_snapshot(const Snapshot *snapshot, Plan *plan) {
    plan_because(plan, REASON_SNAPSHOT_UNUSABLE, "The class's snapshot, ConfigMap %s/%s, %s", snapshot->meta.namespace,
                 snapshot->meta.name, snapshot_fault(snapshot));
    plan_next(plan,
              "Nothing, until the class returns, the ConfigMap is deleted or you set " ANNOTATION_RELEASE "=now.");
}
