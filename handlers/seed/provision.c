#include "handlers/seed/provision.h"

#include <string.h>

#define REFUSAL_INTERVAL MINUTE /* between two notes that the token is refused */

static void remove_if_ours(const Provision *provision, const char *cause, Plan *plan) {
    if (!provision || !provision->is_ours || provision->meta.deleted_at)
        return;
    plan_step(plan, write_delete(&provision->meta));
    plan_rests_on(plan, FACTS(FACT_CLUSTER));
    plan_because(plan, REASON_PROVISION_REMOVED, "Deleting it: %s", cause);
}

static void remove_all(const ProvisionFacts *facts, Plan *plan) {
    g_autofree char *cause = g_strconcat("the namespace is not served, since ", facts->status.why_off, NULL);
    const Provision *all[] = {facts->resource, facts->objects, facts->access};
    for (size_t i = 0; i < G_N_ELEMENTS(all) && !plan->write; i++)
        remove_if_ours(all[i], cause, plan);
}

/* The body of the step that creates or mends it. NULL when it needs none, or can have none now. */
static cJSON *begin_write(const ProvisionFacts *facts, const Provision *stored, const char *name, bool has_its_data,
                          Plan *plan) {
    ShootState state = facts->status.state;
    if (stored ? stored->meta.deleted_at != 0 : state == SHOOT_LEAVING || state == SHOOT_HIBERNATED)
        return NULL;
    if (stored && stored->is_ours && stored->is_in_shape && has_its_data &&
        registration_is_owner_among(facts->registration, stored->owners))
        return NULL;
    Kind kind = g_str_equal(name, KEEPER_NAME) ? KIND_MANAGED_RESOURCE : KIND_SECRET;
    cJSON *body = plan_step(plan, write_patch_or_create((const Object *)stored, kind, facts->namespace, name));
    provision_shape(body, name);
    registration_set_owner(facts->registration, body);
    plan_because(plan, REASON_PROVISIONED, "%s it, for %s mode", stored ? "Updating" : "Creating",
                 mode_name(facts->status.mode));
    return body;
}

/* gardener-resource-manager checks a token when its Secret changes, and otherwise only when it is nearly expired. */
static bool write_access(const ProvisionFacts *facts, Plan *plan) {
    bool is_refused = facts->access && facts->token_refused_at > facts->access->token_refused_at + REFUSAL_INTERVAL;
    cJSON *body = begin_write(facts, facts->access, ACCESS_SECRET, !is_refused, plan);
    if (body && is_refused) {
        patch_annotation(body, ANNOTATION_TOKEN_REFUSED, time_format(facts->token_refused_at).text);
        plan_because(plan, REASON_PROVISIONED, "Asking for a new token, since the shoot refuses this one");
    }
    return body != NULL;
}

static bool write_objects(const ProvisionFacts *facts, Plan *plan) {
    g_autofree char *text = registration_shoot_objects(facts->registration, facts->namespace, facts->status.mode);
    g_autofree char *encoded = g_base64_encode((const guchar *)text, strlen(text));
    bool has_them = facts->objects && g_str_equal(facts->objects->objects.hex, hash_of_text(encoded).hex);
    cJSON *body = begin_write(facts, facts->objects, OBJECTS_SECRET, has_them, plan);
    if (body)
        json_set_text(body, encoded, "data", OBJECTS_KEY);
    return body != NULL;
}

/* The bundle's name makes a new generation of the ManagedResource, whose status then tells when the shoot has it. */
static void write_resource(const ProvisionFacts *facts, Plan *plan) {
    const Provision *stored = facts->resource;
    ShortText bundle = registration_name_bundle(facts->registration->bundle);
    bool is_current = stored && g_str_equal(stored->bundle, bundle.text) && !stored->is_unconfirmed;
    cJSON *body = begin_write(facts, stored, KEEPER_NAME, is_current, plan);
    if (!body)
        return;
    json_set_text(body, bundle.text, "spec", "injectLabels", LABEL_BUNDLE);
    patch_annotation(body, ANNOTATION_UNCONFIRMED, stored ? NULL : "true");
    if (!stored || stored->is_unconfirmed)
        plan_rests_on(plan, FACTS(FACT_CLUSTER));
    if (stored)
        return;
    json_set_text(body, GARDENER_RESOURCES_GROUP "/v1alpha1", "apiVersion");
    json_set_text(body, "ManagedResource", "kind");
}

void provision_decide(const ProvisionFacts *facts, Plan *plan) {
    if (facts->status.mode == MODE_OFF) {
        remove_all(facts, plan);
        return;
    }
    if (facts->status.state == SHOOT_LEAVING && facts->resource && facts->resource->is_unconfirmed) {
        remove_if_ours(facts->resource, "it may have come too late for gardenlet to delete it", plan);
        return;
    }
    if (!facts->registration)
        return;
    if (write_access(facts, plan))
        return;
    if (write_objects(facts, plan))
        return;
    /* Without its Secret, the ManagedResource would make the shoot unhealthy. */
    if (facts->objects && !facts->objects->meta.deleted_at)
        write_resource(facts, plan);
}

bool provision_lets_ca_rotate(ShootStatus status, const Provision *resource, const char *bundle) {
    if (status.mode == MODE_OFF || status.state != SHOOT_AWAKE || !resource || resource->meta.deleted_at)
        return true;
    return resource->is_applied && g_str_equal(resource->bundle, registration_name_bundle(bundle).text);
}
