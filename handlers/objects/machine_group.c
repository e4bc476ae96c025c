#include "handlers/objects/machine_group.h"

#include "handlers/objects/machine.h"
#include "handlers/objects/stamp.h"

static gint64 read_count(Json number) { return CLAMP(json_integer(number), 0, G_MAXINT32); }

/* Absent unless the condition has that status. */
static Json condition_with(Json conditions, const char *type, const char *status) {
    Json condition = conditions_find(conditions, type);
    return json_is(json_get(condition, "status"), status) ? condition : JSON_NONE;
}

void *machine_group_parse(Kind kind, Json object, G_GNUC_UNUSED const Policy *policy) {
    Json metadata_json, spec, status;
    json_pick(object, {"metadata", &metadata_json}, {"spec", &spec}, {"status", &status});
    Metadata metadata = metadata_read(metadata_json);
    Json template = json_at(spec, "template", "spec");
    Json conditions = json_get(status, kind == KIND_MACHINE_SET ? "machineSetCondition" : "conditions");
    Json frozen = condition_with(conditions, "Frozen", "True");

    MachineGroup group = {
        .replicas = read_count(json_get(spec, "replicas")),
        .revision = stamp_from_json(json_get(metadata.annotations, ANNOTATION_REVISION)),
        .creation_timeout = machine_creation_timeout(template, metadata.annotations),
        .changed_at = metadata_written_at(&metadata, KEYS("f:spec")),
        .status_at = metadata_written_at(&metadata, KEYS("f:status")),
        .frozen_at = time_from_json(json_get(frozen, "lastTransitionTime")),
        .unavailable_since =
            time_from_json(json_get(condition_with(conditions, "Available", "False"), "lastTransitionTime")),
        .is_frozen = frozen.start || json_is(json_get(metadata.labels, LABEL_FREEZE), "True"),
        .is_paused = json_is_true(json_get(spec, "paused")),
        .is_updated_by_hand = json_is(json_at(spec, "strategy", "inPlaceUpdate", "orchestrationType"), "Manual"),
        .is_observed = json_integer(json_get(status, "observedGeneration")) >= json_integer(metadata.generation),
    };
    if (kind == KIND_MACHINE_DEPLOYMENT)
        group.outdated = read_count(json_get(status, "replicas")) - read_count(json_get(status, "updatedReplicas"));
    ViewBuilder builder = view_begin(&group.meta, sizeof group, kind, &metadata);
    group.changed_at = MAX(group.changed_at, group.meta.created_at);
    view_text(&builder, &group.deployment, json_get(metadata_owner(&metadata, "MachineDeployment"), "name"));
    view_text(&builder, &group.class_name, json_at(template, "class", "name"));
    view_text(&builder, &group.freeze_cause, json_get(frozen, "message"));
    view_text(&builder, &group.replica_failure,
              json_get(condition_with(conditions, "ReplicaFailure", "True"), "message"));
    return view_finish(&builder);
}
