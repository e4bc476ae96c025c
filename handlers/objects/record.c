#include "handlers/objects/record.h"

#include "handlers/objects/snapshot.h"

#include <string.h>

#define NAME_PREFIX "mcm-keeper-released-"

char *record_name(const Machine *machine) { return g_strconcat(NAME_PREFIX, machine->meta.uid, NULL); }

static const char *const TRIGGERS[] = {"automatic", "operator", "vanished", "unproven"};

const char *record_trigger_name(RecordTrigger trigger) { return TRIGGERS[trigger]; }

static void set_if_known(cJSON *data, const char *text, const char *key) {
    if (text && *text)
        json_set_text(data, text, key);
}

static void set_excerpt(cJSON *data, Json string, const char *key) {
    g_autofree char *excerpt = json_excerpt(string);
    g_autofree char *text = g_utf8_make_valid(excerpt, -1);
    set_if_known(data, text, key);
}

/* A record in a namespace of its own is meant to outlast the state namespace, and so the snapshot. */
static void set_whereabouts(cJSON *data, const RecordDraft *draft, const Policy *policy) {
    Json content = json_trusted(draft->content ? draft->content : "");
    set_excerpt(data, json_get(content, "provider"), "provider");
    if (!content.start || location_differs(draft->machine->created_location, location_of(content)))
        return;
    set_excerpt(data, location_region(content), "region");
    set_excerpt(data, location_zone(content), "zone");
    if (!g_str_equal(policy->record_namespace, policy->state_namespace) && content.length <= MAX_CARRIED_CONTENT)
        json_set_text(data, draft->content, "content");
}

cJSON *record_build(const RecordDraft *draft, const Policy *policy) {
    const Machine *machine = draft->machine;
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
    json_set_text(data, draft->node, "node");
    set_if_known(data, draft->node_doubt, "nodeDoubt");
    json_set_text(data, machine_own_class(machine), "class");
    json_set_text(data, time_format(draft->time).text, "time");
    json_set_text(data, draft->reason, "reason");
    json_set_text(data, TRIGGERS[draft->trigger], "trigger");
    set_if_known(data, draft->fingerprint, "fingerprint");
    set_if_known(data, draft->created_fingerprint, "createdFingerprint");
    set_excerpt(data, json_get(json_trusted(machine->last_operation), "description"), "lastOperation");
    if (draft->trigger == TRIGGER_OPERATOR || draft->trigger == TRIGGER_VANISHED)
        set_if_known(data,
                     draft->trigger == TRIGGER_OPERATOR ? machine->release_asked_by : machine->finalizer_removed_by,
                     "user");
    set_whereabouts(data, draft, policy);
    return map;
}

void *record_parse(Kind kind, Json object, G_GNUC_UNUSED const Policy *policy) {
    Metadata metadata = metadata_read(json_get(object, "metadata"));
    Json data = json_get(object, "data");
    Record record = {.time = time_from_json(json_get(data, "time"))};
    for (RecordTrigger trigger = 0; trigger < G_N_ELEMENTS(TRIGGERS); trigger++)
        if (json_is(json_get(data, "trigger"), TRIGGERS[trigger]))
            record.trigger = trigger;
    ViewBuilder builder = view_begin(&record.meta, sizeof record, kind, &metadata);
    if (!record.time)
        record.time = record.meta.created_at;
    view_text(&builder, &record.machine_namespace, json_get(data, "namespace"));
    view_text(&builder, &record.machine, json_get(data, "machine"));
    view_text(&builder, &record.provider_id, json_get(data, "providerID"));
    view_text(&builder, &record.node, json_get(data, "node"));
    view_text(&builder, &record.class_name, json_get(data, "class"));
    view_text(&builder, &record.reason, json_get(data, "reason"));
    view_text(&builder, &record.node_doubt, json_get(data, "nodeDoubt"));
    view_text(&builder, &record.fingerprint, json_get(data, "fingerprint"));
    view_text(&builder, &record.created_fingerprint, json_get(data, "createdFingerprint"));
    view_text(&builder, &record.provider, json_get(data, "provider"));
    view_text(&builder, &record.region, json_get(data, "region"));
    view_text(&builder, &record.zone, json_get(data, "zone"));
    view_text(&builder, &record.last_operation, json_get(data, "lastOperation"));
    view_text(&builder, &record.user, json_get(data, "user"));
    Record *view = view_finish(&builder);
    view->machine_uid =
        g_str_has_prefix(view->meta.name, NAME_PREFIX) ? view->meta.name + strlen(NAME_PREFIX) : view->meta.name;
    return view;
}

bool record_is_releasing(const Record *record, const Machine *machine) {
    return machine && g_str_equal(record->machine_uid, machine->meta.uid);
}
