#include "handlers/objects/record.h"

#include <string.h>

#define NAME_PREFIX "mcm-keeper-released-"

char *record_name(const Machine *machine) { return g_strconcat(NAME_PREFIX, machine->meta.uid, NULL); }

cJSON *record_build(const Machine *machine, const char *node, const char *node_doubt, const char *reason, gint64 now) {
    g_autofree char *name = record_name(machine);
    cJSON *map = cJSON_CreateObject();
    json_set_text(map, name, "metadata", "name");
    json_set_text(map, RECORD_RELEASE, "metadata", "labels", LABEL_RECORD);
    json_set_text(map, machine->meta.namespace, "metadata", "labels", LABEL_NAMESPACE);
    cJSON *data = cJSON_AddObjectToObject(map, "data");
    json_set_text(data, "1", "format");
    json_set_text(data, machine->meta.namespace, "namespace");
    json_set_text(data, machine->meta.name, "machine");
    json_set_text(data, machine->provider_id, "providerID");
    json_set_text(data, node, "node");
    if (node_doubt)
        json_set_text(data, node_doubt, "nodeDoubt");
    json_set_text(data, machine_own_class(machine), "class");
    json_set_text(data, time_format(now).text, "time");
    json_set_text(data, reason, "reason");
    json_set_text(data, machine->release_now ? "operator" : "automatic", "trigger");
    return map;
}

void *record_parse(Kind kind, Json object, G_GNUC_UNUSED const Policy *policy) {
    Metadata metadata = metadata_read(json_get(object, "metadata"));
    Json data = json_get(object, "data");
    Record record = {.time = time_from_json(json_get(data, "time")),
                     .automatic = !json_is(json_get(data, "trigger"), "operator")};
    ViewBuilder builder;
    view_begin(&builder, &record.meta, sizeof record, kind, &metadata);
    if (!record.time)
        record.time = record.meta.created_at;
    view_text(&builder, &record.machine_namespace, json_get(data, "namespace"));
    view_text(&builder, &record.machine, json_get(data, "machine"));
    view_text(&builder, &record.provider_id, json_get(data, "providerID"));
    view_text(&builder, &record.node, json_get(data, "node"));
    view_text(&builder, &record.class_name, json_get(data, "class"));
    view_text(&builder, &record.reason, json_get(data, "reason"));
    view_text(&builder, &record.node_doubt, json_get(data, "nodeDoubt"));
    Record *view = view_finish(&builder);
    view->machine_uid =
        g_str_has_prefix(view->meta.name, NAME_PREFIX) ? view->meta.name + strlen(NAME_PREFIX) : view->meta.name;
    return view;
}

bool record_is_releasing(const Record *record, const Machine *machine) {
    return machine && g_str_equal(record->machine_uid, machine->meta.uid);
}
