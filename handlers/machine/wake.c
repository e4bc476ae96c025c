#include "handlers/machine/wake.h"

#include "handlers/class/created.h"
#include "handlers/machine/carry.h"

#include <string.h>

gint64 wake_last_seen(const Machine *machine, const MachineClass *class) {
    return g_str_equal(machine->class_uid, class->meta.uid) ? machine->class_stamp : 0;
}

static bool is_behind(const Machine *machine, const MachineClass *class) {
    return wake_last_seen(machine, class) != class->stamp ||
           !g_str_equal(machine->class_digest, machine_class_frozen_digest(class).text) ||
           !g_str_equal(machine->class_fingerprint, class->fingerprint.hex);
}

/* A Machine that was there before us needs no wake, unless its class has changed or returned since. */
static bool is_owed_a_wake(const Machine *machine, const MachineClass *class) {
    if (machine->stamp || machine->class_stamp)
        return true;
    if (machine->meta.deleted_at && class->meta.created_at > machine->meta.deleted_at)
        return true;
    return class->stamp > 1 && (!class->written_at || class->written_at >= machine->meta.created_at);
}

/* Without a class there is little to note, and a Machine on its way out is better left alone. */
static bool wants_stamp_without_class(const Machine *machine) {
    return !machine->stamp && !machine->meta.deleted_at && !g_str_equal(machine->phase, "Terminating");
}

/* What the Machine falls back on. A content that it has had to carry has no snapshot, and so is of no use for that. */
static const char *earlier_fingerprint(const Machine *machine, const MachineClass *class) {
    if (!g_str_equal(machine->class_uid, class->meta.uid))
        return class->earlier_fingerprint;
    bool is_unchanged = g_str_equal(machine->class_fingerprint, class->fingerprint.hex);
    return is_unchanged || (machine->carries_content && *machine->earlier_fingerprint) ? machine->earlier_fingerprint
                                                                                       : machine->class_fingerprint;
}

static void patch_class_stamps(cJSON *patch, const Machine *machine, const PublishedRevision *published) {
    const MachineClass *class = published->class;
    const char *earlier = earlier_fingerprint(machine, class);
    if (!g_str_equal(earlier, machine->earlier_fingerprint))
        patch_annotation(patch, ANNOTATION_EARLIER_FINGERPRINT, *earlier ? earlier : NULL);
    if (class->stamp_is_frozen || *machine->class_digest)
        patch_annotation(patch, ANNOTATION_CLASS_DIGEST,
                         class->stamp_is_frozen ? machine_class_frozen_digest(class).text : NULL);
    carry_patch_published(patch, machine, published);
    patch_annotation(patch, ANNOTATION_CLASS_GENERATION, integer_format(class->stamp).text);
    patch_annotation(patch, ANNOTATION_CLASS_FINGERPRINT, class->fingerprint.hex);
    patch_annotation(patch, ANNOTATION_CLASS_UID, class->meta.uid);
    if (*machine->original_class) { /* it has a real class again */
        patch_annotation(patch, ANNOTATION_ORIGINAL_CLASS, NULL);
        patch_annotation(patch, ANNOTATION_STAND_IN, NULL);
        patch_annotation(patch, ANNOTATION_EARLIER_SNAPSHOT_USED, NULL);
    }
}

/* A Machine that has no room for stamps shows by its wake key alone which state of its class it was woken for. */
static void wake_without_stamps(const Machine *machine, const MachineClass *class, Plan *plan) {
    g_autofree char *state = g_strconcat(class->meta.uid, class->digest.hex, integer_format(class->stamp).text, NULL);
    g_autofree char *wake = g_strdup_printf("class-%.16s", hash_of_text(state).hex);
    if (g_str_equal(machine->wake, wake))
        return;
    json_set_text(plan_patch(plan, &machine->meta), wake, WAKE_PATH);
    plan->wakes = plan->wakes_for_class = true;
    plan_because(plan, REASON_CLASS_CHANGED, "Waking MCM for MachineClass %s", class->meta.name);
}

void wake_decide(const Machine *machine, bool has_class, const PublishedRevision *published, Plan *plan) {
    const MachineClass *class = published->class;
    if (machine->paused || *machine->unknown_class_kind)
        return;
    bool class_ready = class && !class->stand_in && !class->stamp_is_due &&
                       (class->is_full || wake_last_seen(machine, class) <= class->stamp);
    if (!machine_has_room(machine, 0)) {
        if (class_ready)
            wake_without_stamps(machine, class, plan);
        return;
    }
    bool behind = class_ready && is_behind(machine, class);
    bool unstamped = has_class ? class_ready && !machine->stamp : wants_stamp_without_class(machine);
    bool early_release = machine->release_now && !machine->meta.deleted_at;
    bool lacks_created =
        class_ready && *machine->provider_id && !*machine->created_fingerprint && !machine->meta.deleted_at;
    bool adopts = published->lost && !*machine->class_fingerprint;
    if (!behind && !unstamped && !lacks_created && !adopts && !machine->reconcile_requested && !early_release) {
        if (machine->our_entry && *machine->wake && !machine->meta.deleted_at)
            plan_disown_fields(plan, &machine->meta, machine->our_entry);
        return;
    }

    cJSON *patch = plan_patch(plan, &machine->meta);
    plan_because(plan, REASON_STAMPED, "Giving the Machine its first stamps");
    if (unstamped)
        patch_annotation(patch, ANNOTATION_GENERATION, "1");
    if (adopts)
        patch_annotation(patch, ANNOTATION_CLASS_FINGERPRINT, published->lost->fingerprint.hex);
    if (class_ready || adopts)
        created_patch(patch, machine, adopts ? published->lost : class);
    if (early_release) {
        patch_annotation(patch, ANNOTATION_RELEASE, NULL);
        plan_because(plan, REASON_RELEASE_REQUEST_DROPPED,
                     "Removing " ANNOTATION_RELEASE ": the Machine is not deleting");
    }
    if (machine->reconcile_requested) {
        patch_annotation(patch, ANNOTATION_OPERATION, NULL);
        plan_wake(plan, machine);
        plan_because(plan, REASON_RECONCILE_REQUESTED, "Waking MCM, as " ANNOTATION_OPERATION " asks");
    }
    if (!behind)
        return;
    patch_class_stamps(patch, machine, published);
    if (is_owed_a_wake(machine, class)) {
        plan_wake(plan, machine);
        plan->wakes_for_class = true;
        plan_because(plan, REASON_CLASS_CHANGED, "Waking MCM for generation %s of MachineClass %s",
                     integer_format(class->stamp).text, class->meta.name);
    }
}
