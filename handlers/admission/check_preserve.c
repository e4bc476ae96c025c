/* /validate for the preserve annotation, on Machines and Nodes: our only denial. */
#include "handlers/admission/rules.h"
#include "handlers/objects/text.h"

#define MAX_SHOWN_VALUE 64

void check_preserve_value(const Review *review, const Knowledge *knowledge, Verdict *verdict) {
    const Policy *policy = knowledge->policy;
    Json sent = review_annotation(&review->object, ANNOTATION_PRESERVE);
    if (!sent.start || json_same(sent, review_annotation(&review->old, ANNOTATION_PRESERVE)))
        return;
    g_autofree char *value = json_excerpt(sent);
    if (g_strv_contains(policy->preserve_values, value))
        return;

    const char *nearest = text_nearest(value, policy->preserve_values);
    g_autofree char *hint = nearest ? g_strdup_printf(" Did you mean \"%s\"?", nearest) : g_strdup("");
    g_autofree char *shown = text_printable(value, MAX_SHOWN_VALUE);
    g_autofree char *valid = g_strjoinv(", ", (char **)policy->preserve_values);
    if (review_user_matches(review, KEYS(policy->mcm_user)) || review_user_matches(review, policy->trusted_users))
        verdict_warn(verdict, "\"%s\" is not a valid preserve value.%s", shown, hint);
    else if (policy->observe)
        verdict_warn(verdict, "observe mode: mcm-keeper would deny the preserve value \"%s\".%s", shown, hint);
    else
        verdict->denial = g_strdup_printf("\"%s\" is not a valid value of " ANNOTATION_PRESERVE ". Valid values: %s.%s",
                                          shown, valid, hint);
}
