/* /validate for the annotations that users set: our only denials. */
#include "handlers/admission/rules.h"
#include "handlers/objects/annotations.h"

#define MAX_SHOWN_VALUE 64

/* MCM destroys a VM that has no Machine, so a restore must go through. */
static bool is_never_denied(const Review *review, const Policy *policy) {
    if (review_restores_machine(review))
        return true;
    return review_user_matches(review, KEYS(policy->mcm_user)) || review_user_matches(review, policy->trusted_users);
}

/* `noun` is the annotation's short name. */
static void refuse(const Review *review, const AdmissionContext *context, const char *key, const char *noun,
                   const char *const *valid, Verdict *verdict) {
    g_autofree char *value = json_excerpt(review_annotation(&review->object, key));
    const char *nearest = text_nearest(value, valid);
    g_autofree char *hint = nearest ? g_strdup_printf(" Did you mean \"%s\"?", nearest) : g_strdup("");
    g_autofree char *shown = text_printable(value, MAX_SHOWN_VALUE);
    g_autofree char *list = g_strjoinv(", ", (char **)valid);
    if (is_never_denied(review, context->policy))
        verdict_warn(verdict, "\"%s\" is not a valid %s value.%s", shown, noun, hint);
    else if (context->observes)
        verdict_warn(verdict, "observe mode: mcm-keeper would deny the %s value \"%s\".%s", noun, shown, hint);
    else if (!verdict->denial)
        verdict->denial =
            g_strdup_printf("\"%s\" is not a valid value of %s. Valid values: %s.%s", shown, key, list, hint);
}

void check_preserve_value(const Review *review, const AdmissionContext *context, Verdict *verdict) {
    const Policy *policy = context->policy;
    Json sent = review_new_annotation(review, ANNOTATION_PRESERVE);
    if (!sent.start)
        return;
    g_autofree char *value = json_excerpt(sent);
    if (!g_strv_contains(policy->preserve_values, value))
        refuse(review, context, ANNOTATION_PRESERVE, "preserve", policy->preserve_values, verdict);
}

void check_our_values(const Review *review, const AdmissionContext *context, Verdict *verdict) {
    Json paused = review_new_annotation(review, ANNOTATION_PAUSED);
    if (paused.start && !annotation_spells_true(paused) && !annotation_spells_false(paused))
        refuse(review, context, ANNOTATION_PAUSED, "paused", KEYS("true", "false"), verdict);
    Json release = review_new_annotation(review, ANNOTATION_RELEASE);
    if (release.start && !json_is(release, RELEASE_NOW))
        refuse(review, context, ANNOTATION_RELEASE, "release", KEYS(RELEASE_NOW), verdict);
}
