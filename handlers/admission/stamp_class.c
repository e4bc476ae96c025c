/* /mutate for MachineClasses. */
#include "handlers/admission/bookkeeping.h"
#include "handlers/admission/rules.h"
#include "handlers/objects/annotations.h"

static bool changes_metadata(const Review *review) {
    const Metadata *sent = &review->object.metadata, *old = &review->old.metadata;
    return !json_same_members(sent->labels, old->labels, NULL) ||
           !json_same_members(sent->annotations, old->annotations, annotation_is_outside_digest);
}

/* A second invocation keeps the time that the first has noted. */
static gint64 time_of_write(gint64 sent, gint64 old, gint64 now) {
    return sent != old && sent <= now && sent > now - MINUTE ? sent : now;
}

static char *note_edit(const Review *review, gint64 now) {
    Edit edit = {.generation = 1,
                 .time = time_of_write(edit_read(review->object.metadata.annotations).time,
                                       edit_read(review->old.metadata.annotations).time, now)};
    author_set(edit.user, review->user);
    author_set(edit.manager, review->field_manager);
    if (review->operation == OPERATION_UPDATE) {
        edit.generation = MIN(json_integer(review->old.metadata.generation), G_MAXINT32) + 1;
        edit.from = machine_class_fingerprint(review->old.root);
    }
    return edit_spell(&edit);
}

static bool asks_to_reconcile(const Review *review) {
    return json_is(review_annotation(&review->object, ANNOTATION_OPERATION), OPERATION_RECONCILE);
}

/* Our patch removes a request to reconcile, so a second invocation would take the new stamp for a forgery.
 * The first one therefore leaves the version that it saw, which matches during this write alone. */
static bool is_reinvoked_request(const Review *review) {
    Json version = review->old.metadata.resource_version;
    return json_type(version) == JSON_STRING &&
           json_same(review_annotation(&review->object, ANNOTATION_RECONCILED_AT), version);
}

static void keep_stamp(const Review *review, const AdmissionContext *context, Verdict *verdict) {
    verdict->effect = "restore its annotations on this MachineClass";
    bookkeeping_patch(&(Bookkeeping){0}, review, verdict);
    Json entries = bookkeeping_keep_version(review, verdict);
    disown_bookkeeping(context, entries, verdict);
}

static void move_stamp(const Review *review, const AdmissionContext *context, bool edited, Verdict *verdict) {
    Bookkeeping bookkeeping = {0};
    bool created = review->operation == OPERATION_CREATE;
    g_autofree char *version = json_excerpt(review->old.metadata.resource_version);
    if (asks_to_reconcile(review))
        bookkeeping_set(&bookkeeping, ANNOTATION_OPERATION, NULL);
    if (!created && (asks_to_reconcile(review) || is_reinvoked_request(review)))
        bookkeeping_set(&bookkeeping, ANNOTATION_RECONCILED_AT, version);

    gint64 old_stamp = stamp_from_json(review_annotation(&review->old, ANNOTATION_GENERATION));
    ShortText stamp = integer_format(created ? 1 : stamp_next(old_stamp));
    Hash digest = machine_class_digest(review->object.root, &review->object.metadata);
    bookkeeping_set(&bookkeeping, ANNOTATION_GENERATION, stamp.text);
    bookkeeping_set(&bookkeeping, ANNOTATION_DIGEST, digest.hex);

    Streak old = streak_read(review->old.metadata.annotations), sent = streak_read(review->object.metadata.annotations);
    ShortText streak = streak_spell(streak_extend(old, time_of_write(sent.time, old.time, context->now)));
    if (!streak_holds(old, context->now))
        bookkeeping_set(&bookkeeping, ANNOTATION_STREAK, edited ? NULL : streak.text);
    g_autofree char *edit = edited ? note_edit(review, context->now) : NULL;
    if (edit)
        bookkeeping_set(&bookkeeping, ANNOTATION_LAST_EDIT, edit);

    verdict->effect = created ? "stamp this MachineClass" : "stamp this MachineClass and wake its Machines";
    bookkeeping_patch(&bookkeeping, review, verdict);
    disown_bookkeeping(context, review->object.metadata.managed_fields, verdict);
}

void stamp_class(const Review *review, const AdmissionContext *context, Verdict *verdict) {
    bool edited =
        review->operation == OPERATION_CREATE || !machine_class_same_content(review->object.root, review->old.root);
    bool touched = asks_to_reconcile(review) || is_reinvoked_request(review) || changes_metadata(review);
    bool is_frozen = streak_holds(streak_read(review->old.metadata.annotations), context->now);
    if (edited || (touched && !is_frozen)) {
        move_stamp(review, context, edited, verdict);
        return;
    }
    keep_stamp(review, context, verdict);
    if (touched)
        verdict_warn(verdict,
                     "this class's metadata keeps changing, so its stamp holds still; its Machines are woken anyway");
}
