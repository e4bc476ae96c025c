#include "handlers/objects/pod.h"

void *pod_parse(Kind kind, Json object, G_GNUC_UNUSED const Policy *policy) {
    Metadata metadata = metadata_read(json_get(object, "metadata"));
    Pod pod = {.stays_on_node = json_get(metadata.annotations, ANNOTATION_MIRROR_POD).start != NULL};
    pod.stays_on_node |= metadata_owner(&metadata, "DaemonSet").start != NULL;
    pod.is_critical = json_is(json_get(metadata.labels, LABEL_CRITICAL_COMPONENT), "true");
    JSON_EACH (toleration, json_at(object, "spec", "tolerations")) {
        Json key = json_get(toleration.value, "key");
        pod.tolerates_cordon |= !key.start || json_is(key, "node.kubernetes.io/unschedulable");
    }
    Json phase, conditions;
    json_pick(json_get(object, "status"), {"phase", &phase}, {"conditions", &conditions});
    pod.has_finished = json_is(phase, "Succeeded") || json_is(phase, "Failed");
    pod.is_active = json_type(metadata.deleted) != JSON_STRING && !json_is(phase, "Pending") && !pod.has_finished;
    pod.is_ready = json_is(json_get(conditions_find(conditions, "Ready"), "status"), "True");
    ViewBuilder builder = view_begin(&pod.meta, sizeof pod, kind, &metadata);
    view_raw(&builder, &pod.labels, metadata.labels);
    return view_finish(&builder);
}

char *pod_selector_for_node(const char *node) { return g_strconcat("spec.nodeName=", node, NULL); }
