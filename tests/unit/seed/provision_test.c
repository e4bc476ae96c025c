/* The whole tables of which namespaces of a seed are served, and of what is put into them. */
#include "handlers/seed/provision.h"

#include "tests/unit/unit.h"

#define BUNDLE "a CA"

/* A shoot as gardenlet describes it, in all ways that bear on its state. */
static bool cluster_row_holds(size_t *digits) {
    bool wants_sleep = unit_digit(digits, 2), sleeps = unit_digit(digits, 2), is_deleted = unit_digit(digits, 2);
    size_t operation = unit_digit(digits, 4), seed = unit_digit(digits, 3), workers = unit_digit(digits, 3);
    g_autoptr(GardenerCluster) cluster =
        unit_view(gardener_cluster_parse, KIND_GARDENER_CLUSTER,
                  "{'spec':{'shoot':{'metadata':{'deletionTimestamp':%s},"
                  "'spec':{'seedName':'here','hibernation':{'enabled':%s},'provider':{'workers':%s}},"
                  "'status':{'seedName':%s,'hibernated':%s,'lastOperation':{'type':'%s'}}}}}",
                  is_deleted ? "'2030-01-01T00:00:00Z'" : "null", wants_sleep ? "true" : "false",
                  KEYS("null", "[]", "[{}]")[workers], KEYS("null", "'here'", "'there'")[seed],
                  sleeps ? "true" : "false", KEYS("Reconcile", "Restore", "Migrate", "LiveMigrate")[operation]);
    ShootState at_home = (ShootState[]){SHOOT_AWAKE, SHOOT_DOZING, SHOOT_HIBERNATED}[wants_sleep + sleeps];
    return cluster->state == (is_deleted || operation >= 2 || seed == 2 ? SHOOT_LEAVING : at_home) &&
           cluster->has_workers == (workers == 2) && cluster->is_hibernated == (wants_sleep && sleeps);
}

TEST(shoot_is_leaving_by_any_sign_and_hibernated_only_by_both) { unit_table(cluster_row_holds, 288); }

static bool status_row_holds(size_t *digits) {
    static const char *const labels[] = {"", "enforce", "observe", "off", "Enforce"};
    size_t shoot = unit_digit(digits, 3), label = unit_digit(digits, 5); /* none, workerless or with workers */
    GardenerCluster cluster = {.state = (ShootState)unit_digit(digits, 4), .has_workers = shoot == 2};
    size_t annotation = unit_digit(digits, 5);
    cluster.mode = labels[annotation];
    cluster.is_hibernated = cluster.state == SHOOT_HIBERNATED;
    Namespace namespace = {.meta.deleted_at = unit_digit(digits, 2) ? NOW : 0, .mode = labels[label]};
    Provision access = {.token = unit_digit(digits, 2) ? "token" : "", .ca = "ca"}, resource = {0};
    bool has_own_instance = unit_digit(digits, 2), has_resource = unit_digit(digits, 2);
    Policy policy = {.observe = unit_digit(digits, 2)};
    ShootStatus status = shoot_status_decide(&(ShootStatusFacts){shoot ? &cluster : NULL, &namespace, has_own_instance,
                                                                 &access, has_resource ? &resource : NULL},
                                             &policy);

    if (shoot != 2 || has_own_instance || label == 3 || annotation == 3)
        return status.mode == MODE_OFF && status.why_off && !status.connects;
    bool enforces = (label == 1 || (label == 0 && !policy.observe)) && annotation < 2;
    bool leaves = cluster.state == SHOOT_LEAVING || namespace.meta.deleted_at;
    return status.mode == (enforces ? MODE_ENFORCE : MODE_OBSERVE) && (status.state == SHOOT_LEAVING) == leaves &&
           status.connects == (*access.token && !cluster.is_hibernated && (!leaves || has_resource));
}

TEST(only_a_valid_label_or_the_flag_enforces_and_no_sleeper_is_called) { unit_table(status_row_holds, 9600); }

typedef enum { ABSENT, FOREIGN, STALE, DELETING, UNCONFIRMED, SORTS } Sort;
typedef enum { ACCESS, OBJECTS, RESOURCE, PARTS } Part;

static const char *const NAMES[] = {ACCESS_SECRET, OBJECTS_SECRET, KEEPER_NAME};

static Provision *stored_as(Part part, Sort sort) {
    if (sort == ABSENT)
        return NULL;
    return unit_view(provision_parse, part == RESOURCE ? KIND_MANAGED_RESOURCE : KIND_SECRET,
                     "{'metadata':{'namespace':'shoot','name':'%s','labels':{'" LABEL_MANAGED_BY "':'%s'}%s%s}}",
                     NAMES[part], sort == FOREIGN ? "Helm" : KEEPER_NAME,
                     sort == DELETING ? ",'deletionTimestamp':'2030-01-01T00:00:00Z'" : "",
                     sort == UNCONFIRMED ? ",'annotations':{'" ANNOTATION_UNCONFIRMED "':'true'}" : "");
}

/* Each write has all that matters of its object, so it can stand for the result. */
static Provision *stored_after(const Write *write) {
    if (write->verb == WRITE_DELETE)
        return NULL;
    json_set_text(write->body, write->name, "metadata", "name");
    json_set_text(write->body, write->namespace, "metadata", "namespace");
    if (!cJSON_IsString(unit_writes(write, KEYS("metadata", "annotations", ANNOTATION_UNCONFIRMED))))
        cJSON_DeleteItemFromObjectCaseSensitive((cJSON *)unit_writes(write, KEYS("metadata", "annotations")),
                                                ANNOTATION_UNCONFIRMED);
    g_autofree char *text = cJSON_PrintUnformatted(write->body);
    return provision_parse(write->kind, unit_json(text), &unit_policy);
}

static bool step_is_safe(const ProvisionFacts *facts, const Plan *plan, Part part, const Provision *stored) {
    bool is_off = facts->status.mode == MODE_OFF, leaves = facts->status.state == SHOOT_LEAVING;
    if (plan->write->verb == WRITE_DELETE)
        return stored && stored->is_ours && plan->needs[FACT_CLUSTER] == READ_LIVE &&
               (is_off || (leaves && stored->is_unconfirmed));
    if (is_off || !facts->registration)
        return false;
    if (stored)
        return !stored->meta.deleted_at &&
               (part != RESOURCE || !stored->is_unconfirmed || plan->needs[FACT_CLUSTER] == READ_LIVE);
    return !leaves && facts->status.state != SHOOT_HIBERNATED &&
           (part != RESOURCE ||
            (plan->needs[FACT_CLUSTER] == READ_LIVE && facts->objects && !facts->objects->meta.deleted_at));
}

static bool end_is_right(const ProvisionFacts *facts, Provision *const stored[PARTS]) {
    bool any_is_deleting = false, any_is_ours = false, all_are_in_shape = true;
    for (Part part = 0; part < PARTS; part++) {
        any_is_deleting |= stored[part] && stored[part]->meta.deleted_at;
        any_is_ours |= stored[part] && stored[part]->is_ours && !stored[part]->meta.deleted_at;
        all_are_in_shape &= stored[part] && stored[part]->is_ours && stored[part]->is_in_shape;
    }
    bool is_unconfirmed = stored[RESOURCE] && stored[RESOURCE]->is_unconfirmed;
    if (facts->status.mode == MODE_OFF)
        return !any_is_ours;
    if (facts->status.state == SHOOT_LEAVING)
        return !is_unconfirmed;
    bool may_wait = facts->status.state == SHOOT_HIBERNATED || !facts->registration || any_is_deleting;
    return may_wait || (all_are_in_shape && !is_unconfirmed);
}

static bool provision_row_holds(size_t *digits) {
    Registration registration = {"https://keeper", "extension", {"secret"}, BUNDLE, NULL, &unit_policy};
    ShootStatus status = {.mode = (Mode)unit_digit(digits, 3), .why_off = "it is off"};
    status.state = (ShootState)unit_digit(digits, 4);
    ProvisionFacts facts = {"shoot", status, .registration = unit_digit(digits, 2) ? &registration : NULL};
    Provision *stored[PARTS];
    for (Part part = 0; part < PARTS; part++)
        stored[part] = stored_as(part, (Sort)unit_digit(digits, part == RESOURCE ? SORTS : UNCONFIRMED));
    bool holds = true;
    for (int steps = 0; holds; steps++) {
        facts.access = stored[ACCESS];
        facts.objects = stored[OBJECTS];
        facts.resource = stored[RESOURCE];
        g_auto(Plan) plan = {0};
        provision_decide(&facts, &plan);
        if (!plan.write)
            break;
        Part part = ACCESS;
        while (part < RESOURCE && !g_str_equal(plan.write->name, NAMES[part]))
            part++;
        holds = steps < 4 && step_is_safe(&facts, &plan, part, stored[part]);
        object_unref(stored[part]);
        stored[part] = stored_after(plan.write);
    }
    holds = holds && end_is_right(&facts, stored);
    for (Part part = 0; part < PARTS; part++)
        object_unref(stored[part]);
    return holds;
}

TEST(provisioning_comes_to_rest_and_leaves_gardenlet_nothing_to_wait_for) { unit_table(provision_row_holds, 1920); }

TEST(only_a_shoot_that_is_awake_and_lacks_the_bundle_holds_up_a_rotation) {
    ShortText name = registration_name_bundle(BUNDLE);
    Provision behind = {.bundle = "old", .is_applied = true}, pending = {.bundle = name.text};
    Provision current = {.bundle = name.text, .is_applied = true};
    for (ShootState state = SHOOT_AWAKE; state <= SHOOT_LEAVING; state++) {
        ShootStatus status = {.mode = MODE_OBSERVE, .state = state};
        CU_ASSERT_EQUAL(provision_lets_ca_rotate(status, &behind, BUNDLE), state != SHOOT_AWAKE);
        CU_ASSERT_EQUAL(provision_lets_ca_rotate(status, &pending, BUNDLE), state != SHOOT_AWAKE);
        CU_ASSERT(provision_lets_ca_rotate(status, &current, BUNDLE));
    }
}
