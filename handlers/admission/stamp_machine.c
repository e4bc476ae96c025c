/* /mutate for Machines. */
#include "handlers/admission/bookkeeping.h"
#include "handlers/admission/rules.h"
#include "handlers/objects/machine.h"
#include "handlers/objects/snapshot.h"

#define WAKE_PATH_IN_SPEC "nodeTemplate", "metadata", WAKE_KEY

/* Settles the wake key, and returns whether the stored Machine will have a new one. */
static bool patch_wake(const Review *review, bool requested, Verdict *verdict) {
    if (!requested && json_same(review->object.spec, review->old.spec))
        return false;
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

/* A MachineSet copies its drainTimeout to each Machine that is not Terminating yet, which would undo what a
 * wake has added. Returns whether it was put back. */
static bool keep_drain_timeout(const Review *review, const Policy *policy, Verdict *verdict) {
    if (!review_annotation(&review->old, ANNOTATION_ORIGINAL_DRAIN_TIMEOUT).start)
        return false;
    Json extended = json_get(review->old.spec, "drainTimeout");
    if (!extended.start || json_same(extended, json_get(review->object.spec, "drainTimeout")) ||
        !review_user_matches(review, KEYS(policy->mcm_user)))
        return false;
    return verdict_put(verdict, review->object.root, KEYS("spec", "drainTimeout"), verdict_copy(verdict, extended));
}

static void stop_drain_clock(Bookkeeping *bookkeeping) {
    bookkeeping_set(bookkeeping, ANNOTATION_DRAIN_SINCE, NULL);
    bookkeeping_set(bookkeeping, ANNOTATION_DRAIN_CHECKED_AT, NULL);
    bookkeeping_set(bookkeeping, ANNOTATION_DETACH_SINCE, NULL);
}

static void set_class_stamps(Bookkeeping *bookkeeping, const MachineClass *class, const char *stamp,
                             const char *digest) {
    bookkeeping_set(bookkeeping, ANNOTATION_CLASS_DIGEST, *digest ? digest : NULL);
    bookkeeping_set(bookkeeping, ANNOTATION_CLASS_GENERATION, class && class->stamp ? stamp : NULL);
    bookkeeping_set(bookkeeping, ANNOTATION_CLASS_FINGERPRINT, class ? class->fingerprint.hex : NULL);
    bookkeeping_set(bookkeeping, ANNOTATION_CLASS_UID, class ? class->meta.uid : NULL);
    bookkeeping_set(bookkeeping, ANNOTATION_EARLIER_FINGERPRINT,
                    class && *class->earlier_fingerprint ? class->earlier_fingerprint : NULL);
    bookkeeping_set(bookkeeping, ANNOTATION_CLASS_CONTENT, NULL);
    /* What was noted about the loss of the former class no longer applies. */
    bookkeeping_set(bookkeeping, ANNOTATION_ORIGINAL_CLASS, NULL);
    bookkeeping_set(bookkeeping, ANNOTATION_STAND_IN, NULL);
    bookkeeping_set(bookkeeping, ANNOTATION_EARLIER_SNAPSHOT_USED, NULL);
    bookkeeping_set(bookkeeping, ANNOTATION_ORPHAN_SINCE, NULL);
    stop_drain_clock(bookkeeping);
}

/* What a restored Machine brings is the only trace of a class that has not come with it. A fingerprint needs a snapshot
 * to be of use. The content would be a class by itself, so it has to come from a trusted user. */
static void accept_restored_stamps(const Review *review, const Policy *policy, Bookkeeping *bookkeeping,
                                   Verdict *verdict) {
    for (const char *const *key = KEYS(ANNOTATION_CLASS_FINGERPRINT, ANNOTATION_EARLIER_FINGERPRINT); *key; key++)
        if (*hash_from_json(review_annotation(&review->object, *key)).hex)
            bookkeeping_accept(bookkeeping, *key);
    Json content = review_annotation(&review->object, ANNOTATION_CLASS_CONTENT);
    if (!content.start)
        return;
    if (!review_user_matches(review, policy->trusted_users))
        verdict_warn(verdict, ANNOTATION_CLASS_CONTENT " is dropped, since it does not come from a --trusted-user");
    else if (!snapshot_is_carried_in(content, review_annotation(&review->object, ANNOTATION_CLASS_FINGERPRINT)))
        verdict_warn(verdict, ANNOTATION_CLASS_CONTENT " is dropped, since it does not match the fingerprint");
    else
        bookkeeping_accept(bookkeeping, ANNOTATION_CLASS_CONTENT);
}

static bool is_drain_timeout_or_template(Json key, G_GNUC_UNUSED Json value) {
    return json_is(key, "drainTimeout") || json_is(key, "nodeTemplate");
}

static bool same_spec(Json sent, Json old, bool drain_timeout_is_kept) {
    if (!drain_timeout_is_kept)
        return json_same_except(sent, old, KEYS(WAKE_PATH_IN_SPEC));
    return json_same_members(sent, old, is_drain_timeout_or_template) &&
           json_same_except(json_get(sent, "nodeTemplate"), json_get(old, "nodeTemplate"), KEYS("metadata", WAKE_KEY));
}

static bool changes_annotation(const Review *review, const char *key) {
    return !json_same(review_annotation(&review->object, key), review_annotation(&review->old, key));
}

/* Moving between a lost class and its stand-in is no change: the fingerprint must go on naming the snapshot. */
static bool changes_class(const Review *review) {
    Json name = json_at(review->object.spec, "class", "name");
    if (json_same(name, json_at(review->old.spec, "class", "name")))
        return false;
    g_autofree char *text = json_excerpt(name);
    return !json_same(name, review_annotation(&review->old, ANNOTATION_ORIGINAL_CLASS)) &&
           !g_str_has_prefix(text, STAND_IN_PREFIX);
}

static bool gets_its_vm(const Review *review) {
    return review_names_vm(&review->object) && !review_names_vm(&review->old);
}

/* The oldest content that a Machine from before `created-fingerprint` names; see created_fingerprint(). */
static Hash oldest_brought_fingerprint(const Review *review) {
    Hash earlier = hash_from_json(review_annotation(&review->object, ANNOTATION_EARLIER_FINGERPRINT));
    bool was_woken = json_at(review->object.root, WAKE_PATH).start != NULL;
    return was_woken && *earlier.hex ? earlier
                                     : hash_from_json(review_annotation(&review->object, ANNOTATION_CLASS_FINGERPRINT));
}

typedef struct {
    Hash fingerprint;
    ShortText location;
} Origin;

/* A restored Machine knows better than today's class which content made its VM. `origin` has to last. */
static void note_creation_of_vm(const Review *review, const MachineClass *class, Origin *origin,
                                Bookkeeping *bookkeeping) {
    Json brought = review_annotation(&review->object, ANNOTATION_CREATED_FINGERPRINT);
    origin->fingerprint = review_restores_machine(review) ? oldest_brought_fingerprint(review) : (Hash){""};
    if (review_restores_machine(review) && *hash_from_json(brought).hex) {
        bookkeeping_accept(bookkeeping, ANNOTATION_CREATED_FINGERPRINT);
        if (location_read(review_annotation(&review->object, ANNOTATION_CREATED_LOCATION)).provider)
            bookkeeping_accept(bookkeeping, ANNOTATION_CREATED_LOCATION);
    } else if (class && *origin->fingerprint.hex && !g_str_equal(origin->fingerprint.hex, class->fingerprint.hex)) {
        bookkeeping_set(bookkeeping, ANNOTATION_CREATED_FINGERPRINT, origin->fingerprint.hex);
    } else if (class && !class->stand_in) {
        origin->location = location_spell(class->location);
        bookkeeping_set(bookkeeping, ANNOTATION_CREATED_FINGERPRINT, class->fingerprint.hex);
        bookkeeping_set(bookkeeping, ANNOTATION_CREATED_LOCATION, origin->location.text);
    }
}

/* Templates copy annotations. A mistyped value is left for /validate to refuse. */
static bool has_early_release(const Review *review) {
    Json sent = review_new_annotation(review, ANNOTATION_RELEASE);
    return json_type(review->old.metadata.deleted) != JSON_STRING && (!sent.start || json_is(sent, RELEASE_NOW));
}

/* For the record of its VM. Nothing is stored of a write that removes the last finalizer of a deleting Machine. */
static void note_authors(const Review *review, const Policy *policy, char user[MAX_AUTHOR], Bookkeeping *bookkeeping) {
    bool asks = json_is(review_new_annotation(review, ANNOTATION_RELEASE), RELEASE_NOW) && !has_early_release(review);
    bool removes = review_removes_mcm_finalizer(review) && !review_user_matches(review, KEYS(policy->mcm_user));
    if (asks || removes)
        author_set(user, review->user);
    if (asks)
        bookkeeping_set(bookkeeping, ANNOTATION_RELEASE_ASKED_BY, user);
    else if (changes_annotation(review, ANNOTATION_RELEASE))
        bookkeeping_set(bookkeeping, ANNOTATION_RELEASE_ASKED_BY, NULL);
    if (removes)
        bookkeeping_set(bookkeeping, ANNOTATION_FINALIZER_REMOVED_BY, user);
    else if (!json_same(review->object.metadata.finalizers, review->old.metadata.finalizers) &&
             json_contains(review->object.metadata.finalizers, FINALIZER_MCM))
        bookkeeping_set(bookkeeping, ANNOTATION_FINALIZER_REMOVED_BY, NULL);
}

/* A wake that ends MCM's wait for a Secret has to extend the drain, so that one is left to the loop. */
static bool takes_request_to_reconcile(const Review *review) {
    return json_is(review_annotation(&review->object, ANNOTATION_OPERATION), OPERATION_RECONCILE) &&
           !review_annotation(&review->old, ANNOTATION_MISSING_SECRET).start;
}

/* A copy of a reclaim's Machine comes back alive. With its stand-in, MCM would adopt the VM. */
static void disarm_restored_reclaim(const Review *review, Verdict *verdict) {
    if (!machine_is_reclaim(&review->object.metadata, review->object.spec) ||
        json_is(json_at(review->object.spec, "class", "name"), NO_SUCH_CLASS))
        return;
    verdict_add(verdict, KEYS("spec", "class", "name"), cJSON_CreateString(NO_SUCH_CLASS));
    verdict_add(verdict, KEYS("metadata", "labels", LABEL_NODE), cJSON_CreateString(NO_SUCH_NODE));
}

void stamp_machine(const Review *review, const AdmissionContext *context, Verdict *verdict) {
    Bookkeeping bookkeeping = {0};
    bool created = review->operation == OPERATION_CREATE;
    bool requested = takes_request_to_reconcile(review);
    verdict->effect = "stamp this Machine";
    if (created)
        disarm_restored_reclaim(review, verdict);
    if (requested)
        bookkeeping_set(&bookkeeping, ANNOTATION_OPERATION, NULL);
    if (has_early_release(review))
        bookkeeping_set(&bookkeeping, ANNOTATION_RELEASE, NULL);

    if (changes_annotation(review, ANNOTATION_PAUSED)) /* the loop cannot: it writes nothing to a paused Machine */
        stop_drain_clock(&bookkeeping);
    char user[MAX_AUTHOR];
    note_authors(review, context->policy, user, &bookkeeping);

    bool changed = true;
    if (!created) {
        bool woken = patch_wake(review, requested, verdict);
        bool kept = keep_drain_timeout(review, context->policy, verdict);
        changed = woken || !same_spec(review->object.spec, review->old.spec, kept) ||
                  changes_annotation(review, ANNOTATION_PRESERVE);
    }
    ShortText stamp, class_stamp, class_digest;
    Origin origin;
    if (changed) {
        gint64 old_stamp = stamp_from_json(review_annotation(&review->old, ANNOTATION_GENERATION));
        stamp = integer_format(created ? 1 : stamp_next(old_stamp));
        bookkeeping_set(&bookkeeping, ANNOTATION_GENERATION, stamp.text);
    }

    bool new_class = created || (changed && changes_class(review));
    bool new_vm = changed && gets_its_vm(review);
    g_autoptr(MachineClass) class = new_class || new_vm ? admission_find_class(review, context) : NULL;
    if (new_vm)
        note_creation_of_vm(review, class, &origin, &bookkeeping);
    if (new_class && !(class && class->stand_in)) {
        class_stamp = integer_format(class ? class->stamp : 0);
        class_digest = class ? machine_class_frozen_digest(class) : (ShortText){""};
        set_class_stamps(&bookkeeping, class, class_stamp.text, class_digest.text);
    }
    if (review_restores_machine(review) && (!class || class->stand_in))
        accept_restored_stamps(review, context->policy, &bookkeeping, verdict);
    bookkeeping_patch(&bookkeeping, review, verdict);
    Json entries = changed ? review->object.metadata.managed_fields : bookkeeping_keep_version(review, verdict);
    disown_bookkeeping(context, entries, verdict);
}
