#include "handlers/admission/rules.h"

static bool in_scope(const Review *review, const Policy *policy) {
    if (review->kind == REVIEW_OTHER)
        return false;
    return review->kind == REVIEW_NODE || !*policy->namespace || json_is(review->namespace, policy->namespace);
}

/* The loop stamps its own writes, so that they are right whether or not they pass the webhook. */
static bool from_our_loop(const Review *review, const AdmissionContext *context) {
    return context->own_user && json_is(review->field_manager, KEEPER_NAME) && json_is(review->user, context->own_user);
}

static bool answer_probe(const Review *review, const Policy *policy, const char *route, Verdict *verdict) {
    if (!review->dry_run || !json_is(review->field_manager, PROBE_NAME))
        return false;
    verdict_warn(verdict, PROBE_ANSWER, route, policy->own_namespace);
    return true;
}

MachineClass *admission_find_class(const Review *review, const AdmissionContext *context) {
    g_autofree char *namespace = json_excerpt(review->namespace);
    g_autofree char *name = json_excerpt(json_at(review->object.spec, "class", "name"));
    return context->find_class(context->cache, namespace, name);
}

void admission_mutate(const Review *review, const AdmissionContext *context, Verdict *verdict) {
    static Rule *const rules[] = {
        [REVIEW_MACHINE] = stamp_machine, [REVIEW_MACHINE_CLASS] = stamp_class, [REVIEW_NODE] = guard_cordon};
    if (!in_scope(review, context->policy) || review->operation == OPERATION_DELETE)
        return;
    if (from_our_loop(review, context)) {
        if (review->kind != REVIEW_NODE) /* there, managedFields says whose cordon it is */
            disown_bookkeeping(context, review->object.metadata.managed_fields, verdict);
        return;
    }
    if (answer_probe(review, context->policy, "/mutate", verdict))
        return;
    rules[review->kind](review, context, verdict);
    if (context->observes && verdict->patch) {
        const char *effect = verdict->effect;
        verdict_clear(verdict);
        verdict_warn(verdict, "observe mode: mcm-keeper would %s", effect);
    }
    if (review->kind != REVIEW_NODE) /* the patch takes such keys out before /validate would see them */
        warn_about_typos(review, context, verdict);
}

void admission_validate(const Review *review, const AdmissionContext *context, Verdict *verdict) {
    if (!in_scope(review, context->policy) || from_our_loop(review, context))
        return;
    if (answer_probe(review, context->policy, "/validate", verdict))
        return;
    if (review->kind == REVIEW_MACHINE_CLASS)
        warn_about_class(review, context, verdict);
    else
        check_preserve_value(review, context, verdict);
    if (review->kind == REVIEW_NODE)
        warn_about_typos(review, context, verdict);
    if (review->kind == REVIEW_MACHINE) {
        check_our_values(review, context, verdict);
        warn_about_machine(review, context, verdict);
    }
}
