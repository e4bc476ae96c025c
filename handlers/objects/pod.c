#include "handlers/objects/pod.h"

void *pod_parse(Kind kind, Json object, G_GNUC_UNUSED const Policy *policy) {
    Metadata metadata = metadata_read(json_get(object, "metadata"));
    Pod pod = {.stays_on_node = json_get(metadata.annotations, ANNOTATION_MIRROR_POD).start != NULL};
    JSON_EACH (owner, metadata.owners)
        pod.stays_on_node |= json_is(json_get(owner.value, "kind"), "DaemonSet");
    ViewBuilder builder;
    view_begin(&builder, &pod.meta, sizeof pod, kind, &metadata);
    return view_finish(&builder);
}
