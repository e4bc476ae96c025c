/* /mutate for Nodes: notes who placed a cordon, and keeps MCM from lifting one that is not known to be its own. */
#include "handlers/admission/cordon_owners.h"
#include "handlers/admission/rules.h"
#include "handlers/objects/annotations.h"
#include "handlers/objects/node.h"

#define NOTE_PATH "metadata", "annotations", ANNOTATION_CORDONED_BY

static bool is_cordoned(const ReviewObject *node) { return json_is_true(json_get(node->spec, "unschedulable")); }

static bool may_uncordon(const Review *review, const Policy *policy) {
    return !review_user_matches(review, KEYS(policy->mcm_user)) || node_in_place_update(&review->old.metadata) ||
           node_cordon(&review->old.metadata, review->old.spec, policy) == CORDON_MCM;
}

static void keep_cordon(const Review *review, Verdict *verdict) {
    if (!verdict_put(verdict, review->object.root, KEYS("spec", "unschedulable"), cJSON_CreateTrue()))
        return;
    cordon_owners_restore(review, verdict);
    verdict->effect = "keep this cordon, which MCM did not place";
    verdict->kept_cordon = true;
    verdict_warn(verdict, "mcm-keeper kept this Node's cordon, which MCM did not place");
}

/* `note` is absent for none. */
static void set_note(const Review *review, Json note, Verdict *verdict) {
    if (json_same(note, review_annotation(&review->object, ANNOTATION_CORDONED_BY)))
        return;
    if (note.start)
        verdict_put(verdict, review->object.root, KEYS(NOTE_PATH), verdict_copy(verdict, note));
    else
        verdict_remove(verdict, KEYS(NOTE_PATH));
}

void guard_cordon(const Review *review, const AdmissionContext *context, Verdict *verdict) {
    const Policy *policy = context->policy;
    bool was = is_cordoned(&review->old), is = is_cordoned(&review->object);
    verdict->effect = "note who has cordoned this Node";
    if (was && !is && !may_uncordon(review, policy))
        keep_cordon(review, verdict);

    bool is_full = annotations_are_full(annotations_foreign_size(review->object.metadata.annotations));
    if (is_full || (!is && !verdict->kept_cordon))
        set_note(review, JSON_NONE, verdict);
    else if (was)
        set_note(review, review_annotation(&review->old, ANNOTATION_CORDONED_BY), verdict);
    else /* the API server has already entered the writer in managedFields */
        set_note(review, node_cordon_manager(&review->object.metadata, policy), verdict);
}
