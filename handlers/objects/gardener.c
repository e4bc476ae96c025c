#include "handlers/objects/gardener.h"

#include <string.h>

#define ACCOUNT "serviceaccount." GARDENER_RESOURCES_GROUP

const char *shoot_state_name(ShootState state) {
    return (const char *const[]){"awake", "dozing", "hibernated", "leaving"}[state];
}

/* A shoot that is new on this seed has no seed in its status yet. */
static bool is_migrating(Json spec, Json status) {
    Json operation = json_at(status, "lastOperation", "type");
    Json wanted = json_get(spec, "seedName"), present = json_get(status, "seedName");
    return json_is(operation, "Migrate") || json_is(operation, "LiveMigrate") ||
           (json_has_text(wanted) && json_has_text(present) && !json_same(wanted, present));
}

void *gardener_cluster_parse(Kind kind, Json object, G_GNUC_UNUSED const Policy *policy) {
    Metadata metadata = metadata_read(json_get(object, "metadata"));
    Json shoot_metadata, spec, status;
    json_pick(json_at(object, "spec", "shoot"), {"metadata", &shoot_metadata}, {"spec", &spec}, {"status", &status});
    bool wants_sleep = json_is_true(json_at(spec, "hibernation", "enabled")),
         sleeps = json_is_true(json_get(status, "hibernated"));
    JsonCursor worker = json_cursor(json_at(spec, "provider", "workers"));
    GardenerCluster cluster = {.has_workers = json_next(&worker),
                               .is_hibernated = wants_sleep && sleeps,
                               .is_migrating = is_migrating(spec, status)};
    if (json_has_text(metadata.deleted) || json_has_text(json_get(shoot_metadata, "deletionTimestamp")) ||
        cluster.is_migrating)
        cluster.state = SHOOT_LEAVING;
    else if (wants_sleep || sleeps)
        cluster.state = cluster.is_hibernated ? SHOOT_HIBERNATED : SHOOT_DOZING;
    ViewBuilder builder = view_begin(&cluster.meta, sizeof cluster, kind, &metadata);
    view_text(&builder, &cluster.mode, json_at(shoot_metadata, "annotations", ANNOTATION_MODE));
    return view_finish(&builder);
}

void *namespace_parse(Kind kind, Json object, G_GNUC_UNUSED const Policy *policy) {
    Metadata metadata = metadata_read(json_get(object, "metadata"));
    Namespace namespace = {0};
    ViewBuilder builder = view_begin(&namespace.meta, sizeof namespace, kind, &metadata);
    view_text(&builder, &namespace.mode, json_get(metadata.labels, LABEL_MODE));
    return view_finish(&builder);
}

static const struct {
    const char *object, *path[4], *value;
} SHAPES[] = {
    {ACCESS_SECRET, {"metadata", "labels", GARDENER_RESOURCES_GROUP "/purpose"}, "token-requestor"},
    {ACCESS_SECRET, {"metadata", "labels", GARDENER_RESOURCES_GROUP "/class"}, "shoot"},
    {ACCESS_SECRET, {"metadata", "annotations", ACCOUNT "/name"}, KEEPER_NAME},
    {ACCESS_SECRET, {"metadata", "annotations", ACCOUNT "/namespace"}, "kube-system"},
    {ACCESS_SECRET, {"metadata", "annotations", ACCOUNT "/inject-ca-bundle"}, "true"},
    /* gardenlet waits for every ManagedResource of a shoot to go, and deletes only those with this label. */
    {KEEPER_NAME, {"metadata", "labels", "origin"}, "gardener"},
    {KEEPER_NAME, {"spec", "injectLabels", "shoot.gardener.cloud/no-cleanup"}, "true"},
};

#define SECRET_REFERENCES "[{\"name\":\"" OBJECTS_SECRET "\"}]"

void provision_shape(cJSON *object, const char *name) {
    json_set_text(object, KEEPER_NAME, "metadata", "labels", LABEL_MANAGED_BY);
    for (size_t i = 0; i < G_N_ELEMENTS(SHAPES); i++)
        if (g_str_equal(SHAPES[i].object, name))
            json_set_path(object, cJSON_CreateString(SHAPES[i].value), SHAPES[i].path);
    if (g_str_equal(name, KEEPER_NAME))
        json_set(object, cJSON_CreateRaw(SECRET_REFERENCES), "spec", "secretRefs");
}

static bool is_in_shape(Json object, Json name) {
    for (size_t i = 0; i < G_N_ELEMENTS(SHAPES); i++)
        if (json_is(name, SHAPES[i].object) && !json_is(json_path(object, SHAPES[i].path), SHAPES[i].value))
            return false;
    return !json_is(name, KEEPER_NAME) ||
           json_same(json_at(object, "spec", "secretRefs"), json_trusted(SECRET_REFERENCES));
}

static bool is_applied(Json status, Json generation) {
    Json applied = conditions_find(json_get(status, "conditions"), "ResourcesApplied");
    return json_is(json_get(applied, "status"), "True") &&
           json_same(json_get(status, "observedGeneration"), generation);
}

void *provision_parse(Kind kind, Json object, G_GNUC_UNUSED const Policy *policy) {
    Json metadata_json, data, spec, status;
    json_pick(object, {"metadata", &metadata_json}, {"data", &data}, {"spec", &spec}, {"status", &status});
    Metadata metadata = metadata_read(metadata_json);
    g_autofree char *objects = json_string(json_get(data, OBJECTS_KEY));
    Provision provision = {.is_ours = json_is(json_get(metadata.labels, LABEL_MANAGED_BY), KEEPER_NAME),
                           .is_in_shape = is_in_shape(object, metadata.name),
                           .token_refused_at = time_from_json(json_get(metadata.annotations, ANNOTATION_TOKEN_REFUSED)),
                           .objects = hash_of_text(objects),
                           .is_applied = is_applied(status, metadata.generation),
                           .is_unconfirmed = json_get(metadata.annotations, ANNOTATION_UNCONFIRMED).start != NULL};
    ViewBuilder builder = view_begin(&provision.meta, sizeof provision, kind, &metadata);
    view_raw(&builder, &provision.owners, metadata.owners);
    view_text(&builder, &provision.token, json_get(data, "token"));
    view_text(&builder, &provision.ca, json_get(data, "bundle.crt"));
    view_text(&builder, &provision.bundle, json_at(spec, "injectLabels", LABEL_BUNDLE));
    return view_finish(&builder);
}
