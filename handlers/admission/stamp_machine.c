/* /mutate for Machines. */
#include "handlers/admission/bookkeeping.h"
#include "handlers/admission/rules.h"
#include "handlers/objects/snapshot.h"

#define WAKE_PATH_IN_SPEC "nodeTemplate", "metadata", WAKE_KEY

/* Settles the wake key, and returns whether the stored Machine will have a new one. */
static bool patch_wake(const Review *review, bool requested, Verdict *verdict) {
    Json sent = json_at(review->object.spec, WAKE_PATH_IN_SPEC), old = json_at(review->old.spec, WAKE_PATH_IN_SPEC);
    if (!requested && json_same(sent, old))
        return false;
    g_autofree char *current = json_excerpt(old);
    ShortText wake = stamp_wake_value("webhook", json_integer(review->old.metadata.generation), current);
    if (requested) {
        verdict->effect = "wake MCM for this Machine";
        return verdict_put(verdict, review->object.root, KEYS(WAKE_PATH), cJSON_CreateString(wake.text));
    }
    /* A loop that we do not know as ours loses its bookkeeping here. Were its wake to stay, it would see the
     * change, find no stamp and wake the Machine again without end. */
    if (sent.start && (!json_is(review->field_manager, KEEPER_NAME) || json_is(sent, wake.text)))
        return true;
    if (old.start)
        return !verdict_put(verdict, review->object.root, KEYS(WAKE_PATH), verdict_copy(verdict, old));
    verdict_remove(verdict, KEYS(WAKE_PATH));
    return false;
}

static void set_class_stamps(Bookkeeping *bookkeeping, const MachineClass *class, const char *stamp) {
    bookkeeping_set(bookkeeping, ANNOTATION_CLASS_GENERATION, class && class->stamp ? stamp : NULL);
    bookkeeping_set(bookkeeping, ANNOTATION_CLASS_FINGERPRINT, class ? class->fingerprint.hex : NULL);
    bookkeeping_set(bookkeeping, ANNOTATION_CLASS_UID, class ? class->meta.uid : NULL);
    /* What was noted about the loss of the former class no longer applies. */
    bookkeeping_set(bookkeeping, ANNOTATION_ORIGINAL_CLASS, NULL);
    bookkeeping_set(bookkeeping, ANNOTATION_STAND_IN, NULL);
    bookkeeping_set(bookkeeping, ANNOTATION_ORPHAN_SINCE, NULL);
    bookkeeping_set(bookkeeping, ANNOTATION_DRAIN_SINCE, NULL);
}

static bool is_edited(const Review *review) {
    return !json_same_except(review->object.spec, review->old.spec, KEYS(WAKE_PATH_IN_SPEC)) ||
           !json_same(review_annotation(&review->object, ANNOTATION_PRESERVE),
                      review_annotation(&review->old, ANNOTATION_PRESERVE));
}

/* Moving between a lost class and its stand-in is no change: the fingerprint must go on naming the snapshot. */
static bool changes_class(const Review *review) {
    Json name = json_at(review->object.spec, "class", "name");
    if (json_same(name, json_at(review->old.spec, "class", "name")))
        return false;
    g_autofree char *fingerprint = json_excerpt(review_annotation(&review->old, ANNOTATION_CLASS_FINGERPRINT));
    return !json_same(name, review_annotation(&review->old, ANNOTATION_ORIGINAL_CLASS)) &&
           !json_is(name, snapshot_stand_in_name(fingerprint).text);
}

void stamp_machine(const Review *review, const Knowledge *knowledge, Verdict *verdict) {
    Bookkeeping bookkeeping = {0};
    bool created = review->operation == OPERATION_CREATE;
    bool requested = json_is(review_annotation(&review->object, ANNOTATION_OPERATION), OPERATION_RECONCILE);
    verdict->effect = "stamp this Machine";
    if (requested)
        bookkeeping_set(&bookkeeping, ANNOTATION_OPERATION, NULL);
    if (json_type(review->old.metadata.deleted) != JSON_STRING) /* templates copy annotations */
        bookkeeping_set(&bookkeeping, ANNOTATION_RELEASE, NULL);

    bool changed = created || patch_wake(review, requested, verdict) || is_edited(review);
    ShortText stamp, class_stamp;
    if (changed) {
        gint64 old_stamp = stamp_from_json(review_annotation(&review->old, ANNOTATION_GENERATION));
        stamp = integer_format(created ? 1 : stamp_next(old_stamp));
        bookkeeping_set(&bookkeeping, ANNOTATION_GENERATION, stamp.text);
    }

    bool new_class = created || (changed && changes_class(review));
    g_autoptr(MachineClass) class = new_class ? admission_find_class(review, knowledge) : NULL;
    if (new_class && !(class && class->stand_in)) {
        class_stamp = integer_format(class ? class->stamp : 0);
        set_class_stamps(&bookkeeping, class, class_stamp.text);
    }
    bookkeeping_patch(&bookkeeping, review, verdict);
    if (!changed)
        bookkeeping_keep_version(review, verdict);
}
