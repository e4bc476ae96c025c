#include "handlers/objects/record.h"

#include "handlers/objects/snapshot.h"

#include <openssl/crypto.h>
#include <string.h>

#define NAME_PREFIX "mcm-keeper-released-"
#define MAX_FAILURE_MESSAGE 1000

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
    if (machine->created_location.provider)
        json_set_text(data, location_spell(machine->created_location).text, "createdLocation");
    if (record_trigger_may_keep_vm(draft->trigger))
        set_if_known(data,
                     draft->trigger == TRIGGER_OPERATOR ? machine->release_asked_by : machine->finalizer_removed_by,
                     "user");
    set_whereabouts(data, draft, policy);
    return map;
}

/* Each text is preceded by its length, so that none can pass a part of itself to the next. */
static Hash digest_of(Json map) {
    Hasher *hasher = hash_begin();
    for (const char *const *key =
             KEYS("", "format", "namespace", "machine", "providerID", "node", "nodeDoubt", "class", "time", "reason",
                  "trigger", "fingerprint", "createdFingerprint", "createdLocation", "provider", "region", "zone",
                  "lastOperation", "user", "content");
         *key; key++) {
        g_autofree char *text = json_string(**key ? json_at(map, "data", *key) : json_at(map, "metadata", "name"));
        g_autofree char *counted = g_strdup_printf("%zu:%s", strlen(text), text);
        hash_add(hasher, counted, strlen(counted));
    }
    return hash_end(hasher);
}

static char *signature_of(const char *digest, const char *key) {
    return g_compute_hmac_for_string(G_CHECKSUM_SHA256, (const guchar *)key, strlen(key), digest, -1);
}

bool record_wants_signature(const cJSON *map) {
    const cJSON *trigger = cJSON_GetObjectItemCaseSensitive(cJSON_GetObjectItemCaseSensitive(map, "data"), "trigger");
    return g_strv_contains(KEYS(TRIGGERS[TRIGGER_AUTOMATIC], TRIGGERS[TRIGGER_UNPROVEN]), trigger->valuestring);
}

void record_sign(cJSON *map, const char *key) {
    g_autofree char *text = cJSON_PrintUnformatted(map);
    g_autofree char *signature = signature_of(digest_of(json_trusted(text)).hex, key);
    json_set_text(map, signature, "data", "signature");
}

/* Only the API server sets creationTimestamp, and the signature covers `time`. */
bool record_may_be_authentic(const Record *record) {
    return *record->signature && ABS(record->meta.created_at - record->time) <= MAX_CLOCK_SKEW;
}

bool record_is_authentic(const Record *record, const char *key) {
    if (!record_may_be_authentic(record))
        return false;
    g_autofree char *expected = signature_of(record->digest, key);
    return strlen(record->signature) == strlen(expected) &&
           CRYPTO_memcmp(record->signature, expected, strlen(expected)) == 0;
}

void record_patch_failure(cJSON *patch, const Record *record, const char *machine_uid, const char *message,
                          gint64 now) {
    g_autoptr(cJSON) failure = cJSON_CreateObject();
    g_autofree char *printable = text_printable(message, MAX_FAILURE_MESSAGE);
    json_set(failure, json_new_integer(record->failure.count + 1), "count");
    json_set_text(failure, time_format(now).text, "time");
    json_set_text(failure, machine_uid, "machineUID");
    json_set_text(failure, printable, "message");
    g_autofree char *text = cJSON_PrintUnformatted(failure);
    json_set_text(patch, text, "metadata", "annotations", ANNOTATION_RECLAIM_FAILURE);
}

static void read_failure(ViewBuilder *builder, Record *record, const char *annotation) {
    Json failure;
    if (!json_parse(annotation, strlen(annotation), NULL, &failure, NULL))
        failure = JSON_NONE;
    record->failure.count = CLAMP(json_integer(json_get(failure, "count")), 0, G_MAXINT32);
    record->failure.time = time_from_json(json_get(failure, "time"));
    view_text(builder, &record->failure.machine_uid, json_get(failure, "machineUID"));
    view_text(builder, &record->failure.message, json_get(failure, "message"));
}

void *record_parse(Kind kind, Json object, G_GNUC_UNUSED const Policy *policy) {
    Metadata metadata = metadata_read(json_get(object, "metadata"));
    Json data = json_get(object, "data");
    Record record = {.time = time_from_json(json_get(data, "time")),
                     .created_location = location_read(json_get(data, "createdLocation"))};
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
    Json signature = json_get(data, "signature");
    Hash digest = signature.start ? digest_of(object) : (Hash){""};
    g_autofree char *failure = json_string(json_get(metadata.annotations, ANNOTATION_RECLAIM_FAILURE));
    view_text(&builder, &record.signature, signature);
    view_copy(&builder, &record.digest, digest.hex);
    read_failure(&builder, &record, failure);
    Record *view = view_finish(&builder);
    view->machine_uid =
        g_str_has_prefix(view->meta.name, NAME_PREFIX) ? view->meta.name + strlen(NAME_PREFIX) : view->meta.name;
    return view;
}

bool record_is_releasing(const Record *record, const Machine *machine) {
    return machine && g_str_equal(record->machine_uid, machine->meta.uid);
}
