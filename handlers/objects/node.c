#include "handlers/objects/node.h"

#include "handlers/objects/annotations.h"

#include <string.h>

static const char *last_segment(const char *provider_id) {
    const char *slash = strrchr(provider_id, '/');
    return slash ? slash + 1 : provider_id;
}

char *node_vm_of(const char *provider_id) { return g_ascii_strdown(last_segment(provider_id), -1); }

bool node_is_same_vm(const char *a, const char *b) {
    return *last_segment(a) && g_ascii_strcasecmp(last_segment(a), last_segment(b)) == 0;
}

static Json find_taint(Json taints, const char *key) { return json_find(taints, "key", key); }

static bool has_taint(Json taints, const char *key) { return find_taint(taints, key).start != NULL; }

/* The autoscaler writes the time into its taint's value, in seconds. */
static gint64 read_scale_down_time(Json taint) {
    g_autofree char *value = taint.start ? json_excerpt(json_get(taint, "value")) : NULL;
    gint64 seconds;
    if (value && g_ascii_string_to_signed(value, 10, 1, G_MAXUINT32, &seconds, NULL))
        return seconds * SECOND;
    return time_from_json(json_get(taint, "timeAdded"));
}

bool node_entry_owns_cordon(Json managed_fields_entry) {
    return json_at(managed_fields_entry, "fieldsV1", "f:spec", "f:unschedulable").start != NULL;
}

static bool is_mcm(Json manager, const Policy *policy) {
    g_autofree char *name = json_excerpt(manager);
    return g_pattern_match_simple(policy->mcm_field_manager, name);
}

/* The API server's names for "more than ten writers ago" and "before managedFields were kept". */
static bool is_nobody(Json manager) {
    return json_type(manager) != JSON_STRING || json_is(manager, "ancient-changes") ||
           json_is(manager, "before-first-apply");
}

Json node_cordon_manager(const Metadata *metadata, const Policy *policy) {
    Json found = JSON_NONE;
    JSON_EACH (entry, metadata->managed_fields) {
        Json manager = node_entry_owns_cordon(entry.value) ? json_get(entry.value, "manager") : JSON_NONE;
        if (is_nobody(manager))
            continue;
        if (!is_mcm(manager, policy))
            return manager;
        found = manager;
    }
    return found;
}

Cordon node_cordon(const Metadata *metadata, Json spec, const Policy *policy) {
    if (!json_is_true(json_get(spec, "unschedulable")))
        return CORDON_NONE;
    if (has_taint(json_get(spec, "taints"), TAINT_AUTOSCALER))
        return CORDON_FOREIGN;
    Json manager = node_cordon_manager(metadata, policy);
    if (!manager.start)
        manager = json_get(metadata->annotations, ANNOTATION_CORDONED_BY);
    if (is_nobody(manager))
        return CORDON_UNOWNED;
    return is_mcm(manager, policy) ? CORDON_MCM : CORDON_FOREIGN;
}

bool node_in_place_update(const Metadata *metadata) {
    return json_get(metadata->labels, LABEL_SELECTED_FOR_UPDATE).start ||
           json_get(metadata->labels, LABEL_UPDATE_RESULT).start;
}

static void read_conditions(Node *node, Json conditions) {
    JSON_EACH (condition, conditions) {
        Json type, status, reason, since;
        json_pick(condition.value, {"type", &type}, {"status", &status}, {"reason", &reason},
                  {"lastTransitionTime", &since});
        bool broken = (json_is(type, "Ready") && !json_is(status, "True")) ||
                      (json_is(type, "ReadonlyFilesystem") && !json_is(status, "False"));
        gint64 time = broken ? time_from_json(since) : 0;
        if (time && (!node->broken_since || time < node->broken_since))
            node->broken_since = time;
        node->is_ready |= json_is(type, "Ready") && !broken;
        if (json_is(type, "InPlaceUpdate")) {
            node->updated_at = time_from_json(since);
            node->selected_at = json_is(reason, "SelectedForUpdate") ? node->updated_at : 0;
        }
        if (!json_is(type, CONDITION_PRESERVED))
            continue;
        node->preserved =
            json_is(status, "False") && json_is(reason, PRESERVATION_STOPPED) ? PRESERVED_STOPPED : PRESERVED_OTHER;
        node->preserved_at = time_from_json(since);
    }
}

void *node_parse(Kind kind, Json object, const Policy *policy) {
    Json metadata_json, spec, status;
    json_pick(object, {"metadata", &metadata_json}, {"spec", &spec}, {"status", &status});
    Metadata metadata = metadata_read(metadata_json);
    Json taints = json_get(spec, "taints"), preserve = json_get(metadata.annotations, ANNOTATION_PRESERVE);

    Node node = {
        .cordon = node_cordon(&metadata, spec, policy),
        .has_preserve = preserve.start != NULL,
        .when_failed_returns =
            json_is(json_get(metadata.annotations, ANNOTATION_PRESERVE_AFTERWARDS), PRESERVE_WHEN_FAILED),
        .is_full = annotations_are_full(annotations_foreign_size(metadata.annotations)),
        .is_made_by_mcm = json_get(metadata.labels, LABEL_MACHINE_NAME).start ||
                          json_contains(metadata.finalizers, FINALIZER_MCM_NODE) ||
                          json_get(metadata.annotations, ANNOTATION_LAST_APPLIED_BY_MCM).start,
        .scale_down_since = read_scale_down_time(find_taint(taints, TAINT_AUTOSCALER)),
        .in_place_update = node_in_place_update(&metadata),
        .is_being_replaced = has_taint(taints, TAINT_ROLLING_UPDATE),
        .critical_components_taint = has_taint(taints, TAINT_CRITICAL_COMPONENTS),
        .scale_down_disabled_by_mcm =
            json_is(json_get(metadata.annotations, ANNOTATION_SCALE_DOWN_DISABLED_BY_MCM), "true"),
    };
    node.is_given_up = json_get(metadata.annotations, ANNOTATION_NOT_MANAGED).start &&
                       (node.is_made_by_mcm || json_get(metadata.labels, LABEL_WORKER_POOL).start);
    Json conditions, volumes;
    json_pick(status, {"conditions", &conditions}, {"volumesAttached", &volumes});
    read_conditions(&node, conditions);
    JsonCursor first_volume = json_cursor(volumes);
    node.volumes_attached = json_next(&first_volume);
    ViewBuilder builder = view_begin(&node.meta, sizeof node, kind, &metadata);
    g_autofree char *provider_id = json_string(json_get(spec, "providerID"));
    g_autofree char *vm = node_vm_of(provider_id);
    view_copy(&builder, &node.vm, vm);
    view_text(&builder, &node.machine_name, json_get(metadata.labels, LABEL_MACHINE_NAME));
    view_text(&builder, &node.preserve, preserve);
    view_raw(&builder, &node.preserved_taints, has_taint(taints, TAINT_PRESERVED) ? taints : JSON_NONE);
    return view_finish(&builder);
}
