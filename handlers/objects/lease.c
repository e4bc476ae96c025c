#include "handlers/objects/lease.h"

#include <string.h>

void *lease_parse(Kind kind, Json object, G_GNUC_UNUSED const Policy *policy) {
    Metadata metadata = metadata_read(json_get(object, "metadata"));
    Json holder, acquire_time, renew_time, duration, transitions;
    json_pick(json_get(object, "spec"), {"holderIdentity", &holder}, {"acquireTime", &acquire_time},
              {"renewTime", &renew_time}, {"leaseDurationSeconds", &duration}, {"leaseTransitions", &transitions});
    gint64 seconds = json_integer(duration);
    Lease lease = {
        .released = json_is(holder, ""),
        .renew_time = time_from_json(renew_time),
        .renewed_at = metadata_written_at(&metadata, KEYS("f:spec", "f:renewTime")),
        .duration = seconds > 0 && seconds <= G_MAXINT32 ? seconds * SECOND : DEFAULT_LEASE_DURATION,
        .transitions = json_integer(transitions) % G_MAXINT32,
    };
    lease.is_new = acquire_time.start && lease.renew_time < time_from_json(acquire_time) + SECOND;
    ViewBuilder builder = view_begin(&lease.meta, sizeof lease, kind, &metadata);
    view_text(&builder, &lease.holder, holder);
    view_text(&builder, &lease.description, json_get(metadata.annotations, ANNOTATION_INSTANCE));
    Lease *view = view_finish(&builder);
    if (!json_parse(view->description, strlen(view->description), NULL, &(Json){0}, NULL))
        view->description = "";
    return view;
}
