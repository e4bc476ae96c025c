#include "handlers/admission/rules.h"

static bool in_scope(const Review *review, const Policy *policy) {
    if (review->kind == REVIEW_OTHER)
        return false;
    return review->kind == REVIEW_NODE || !*policy->namespace || json_is(review->namespace, policy->namespace);
}

/* The loop stamps its own writes, so that they are right whether or not they pass the webhook. */
static bool from_our_loop(const Review *review, const Knowledge *knowledge) {
    return knowledge->own_user && json_is(review->field_manager, KEEPER_NAME) &&
           json_is(review->user, knowledge->own_user);
}

static bool answer_probe(const Review *review, const Policy *policy, const char *route, Verdict *verdict) {
    if (!review->dry_run || !json_is(review->field_manager, PROBE_NAME))
        return false;
    verdict_warn(verdict, PROBE_ANSWER, route, policy->own_namespace);
    return true;
}

MachineClass *admission_find_class(const Review *review, const Knowledge *knowledge) {
    g_autofree char *namespace = json_excerpt(review->namespace);
    g_autofree char *name = json_excerpt(json_at(review->object.spec, "class", "name"));
    return knowledge->find_class(knowledge->cache, namespace, name);
}

void admission_mutate(const Review *review, const Knowledge *knowledge, Verdict *verdict) {
    static Rule *const rules[] = {
        [REVIEW_MACHINE] = stamp_machine, [REVIEW_MACHINE_CLASS] = stamp_class, [REVIEW_NODE] = guard_cordon};
    if (!in_scope(review, knowledge->policy) || review->operation == OPERATION_DELETE)
        return;
    if (from_our_loop(review, knowledge)) {
        if (review->kind != REVIEW_NODE) /* there, managedFields says whose cordon it is */
            disown_bookkeeping(knowledge, review->object.metadata.managed_fields, verdict);
        return;
    }
    if (answer_probe(review, knowledge->policy, "/mutate", verdict))
        return;
    rules[review->kind](review, knowledge, verdict);
    if (knowledge->policy->observe && verdict->patch) {
        const char *effect = verdict->effect;
        verdict_clear(verdict);
        verdict_warn(verdict, "observe mode: mcm-keeper would %s", effect);
    }
    if (review->kind != REVIEW_NODE) /* the patch takes such keys out before /validate would see them */
        warn_about_slips(review, knowledge, verdict);
}

void admission_validate(const Review *review, const Knowledge *knowledge, Verdict *verdict) {
    if (!in_scope(review, knowledge->policy) || from_our_loop(review, knowledge))
        return;
    if (answer_probe(review, knowledge->policy, "/validate", verdict))
        return;
    if (review->kind == REVIEW_MACHINE_CLASS)
        warn_about_class(review, knowledge, verdict);
    else
        check_preserve_value(review, knowledge, verdict);
    if (review->kind == REVIEW_NODE)
        warn_about_slips(review, knowledge, verdict);
    if (review->kind == REVIEW_MACHINE) {
        check_our_values(review, knowledge, verdict);
        warn_about_machine(review, knowledge, verdict);
    }
}
