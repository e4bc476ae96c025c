/* /validate for writes that are allowed, but are likely to hurt. */
#include "handlers/admission/rules.h"
#include "handlers/objects/class_secrets.h"
#include "handlers/objects/machine.h"

#define MAX_SHOWN_NAME 50 /* leaves room for the rest of a warning */

static bool abandons_vm_by_hand(const Review *review, const Policy *policy) {
    return review->operation == OPERATION_UPDATE && review_removes_mcm_finalizer(review) &&
           review_names_vm(&review->old) &&
           !machine_operation_has_deleted_vm(json_at(review->old.root, "status", "lastOperation")) &&
           !review_user_matches(review, KEYS(policy->mcm_user)) && !review_user_matches(review, policy->trusted_users);
}

void warn_about_machine(const Review *review, const AdmissionContext *context, Verdict *verdict) {
    if (machine_is_reclaim(&review->object.metadata, review->object.spec))
        return;
    if (abandons_vm_by_hand(review, context->policy))
        verdict_warn(
            verdict,
            "without MCM's finalizer, this Machine's VM runs on unowned, or MCM's collector destroys it undrained");
    if (review->operation != OPERATION_CREATE || !context->classes_known)
        return;
    g_autoptr(MachineClass) class = admission_find_class(review, context);
    if (class)
        return;
    g_autofree char *name = json_excerpt(json_at(review->object.spec, "class", "name"));
    g_autofree char *shown = text_printable(name, MAX_SHOWN_NAME);
    verdict_warn(verdict, "MachineClass \"%s\" is missing; MCM cannot %s this Machine's VM", shown,
                 review_restores_machine(review) ? "manage" : "create");
}

static void warn_if_in_use(const Review *review, const AdmissionContext *context, const char *risk, Verdict *verdict) {
    g_autofree char *namespace = json_excerpt(review->namespace);
    g_autofree char *name = json_excerpt(review->old.metadata.name);
    size_t count = context->count_machines(context->cache, namespace, name);
    if (count)
        verdict_warn(verdict, "%zu %s this MachineClass; %s", count, count == 1 ? "Machine uses" : "Machines use",
                     risk);
}

static void warn_about_secret_references(const Review *review, Verdict *verdict) {
    g_autofree char *namespace = json_excerpt(review->namespace);
    for (const char *const *field = KEYS("secretRef", "credentialsSecretRef"); *field; field++)
        if (class_secrets_is_out_of_sight(review->object.root, *field, namespace) &&
            !json_same(json_get(review->object.root, *field), json_get(review->old.root, *field)))
            verdict_warn(verdict, "MCM will ignore %s: it has to name the class's own namespace", *field);
}

void warn_about_class(const Review *review, const AdmissionContext *context, Verdict *verdict) {
    if (review->operation == OPERATION_DELETE) {
        warn_if_in_use(review, context, "MCM needs it to delete their VMs", verdict);
        return;
    }
    if (review_removes_mcm_finalizer(review))
        warn_if_in_use(review, context, "without MCM's finalizer it can vanish before their VMs do", verdict);
    if (review->operation == OPERATION_UPDATE && !machine_class_same_content(review->object.root, review->old.root) &&
        location_differs(location_of(review->object.root), location_of(review->old.root)))
        warn_if_in_use(review, context, "with another region, zone or project, MCM may not find their VMs", verdict);

    warn_about_secret_references(review, verdict);
    Json node_template = json_get(review->object.root, "nodeTemplate");
    g_autofree char *lacking = machine_class_template_lacks(node_template);
    if (lacking && !json_same(node_template, json_get(review->old.root, "nodeTemplate")))
        verdict_warn(verdict, "MCM will refuse this nodeTemplate: it lacks %s", lacking);
}
