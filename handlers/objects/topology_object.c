#include "handlers/objects/topology_object.h"

void *topology_object_parse(Kind kind, Json object, const Policy *policy) {
    Metadata metadata = metadata_read(json_get(object, "metadata"));
    Json spec = json_get(object, "spec");
    TopologyObject draft = {
        .has_topology = json_type(json_get(spec, "topology")) == JSON_OBJECT,
        .owned = json_get(metadata.labels, LABEL_TOPOLOGY_OWNED).start != NULL,
        /* A MachineDeployment's own spec.paused only pauses its rollout. */
        .paused = kind == KIND_CAPI_CLUSTER ? json_is_true(json_get(spec, "paused"))
                                            : json_get(metadata.annotations, ANNOTATION_CAPI_PAUSED).start != NULL,
        .passes_filter =
            !policy->watch_filter || json_is(json_get(metadata.labels, LABEL_WATCH_FILTER), policy->watch_filter),
    };
    ViewBuilder builder = view_begin(&draft.meta, sizeof draft, kind, &metadata);
    view_text(&builder, &draft.cluster_name, json_get(spec, "clusterName"));
    return view_finish(&builder);
}
