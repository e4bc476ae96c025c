#include "handlers/admission/cordon_owners.h"

#include "handlers/objects/node.h"

/* The API server keeps 10 entries of updates, and one for each manager that applies. */
#define MAX_OWNERS 32

/* An entry of managedFields, read once. */
typedef struct {
    Json manager, operation, api_version, subresource, time, fields_type, fields;
    gint64 position;
    bool restored;
} Entry;

static Entry read_entry(Json json, gint64 position) {
    Entry entry = {.position = position};
    json_pick(json, {"manager", &entry.manager}, {"operation", &entry.operation}, {"apiVersion", &entry.api_version},
              {"subresource", &entry.subresource}, {"time", &entry.time}, {"fieldsType", &entry.fields_type},
              {"fieldsV1", &entry.fields});
    return entry;
}

static bool same_owner(const Entry *a, const Entry *b) {
    return json_same(a->manager, b->manager) && json_same(a->operation, b->operation) &&
           json_same(a->api_version, b->api_version) && json_same(a->subresource, b->subresource);
}

static size_t find_owners(Json entries, Entry owners[MAX_OWNERS]) {
    size_t count = 0;
    gint64 position = 0;
    JSON_EACH (entry, entries) {
        if (count < MAX_OWNERS && node_entry_owns_cordon(entry.value))
            owners[count++] = read_entry(entry.value, position);
        position++;
    }
    return count;
}

/* Gives the field back, if this entry is an owner's. */
static void restore_in_entry(const Entry *entry, Entry *owners, size_t count, Verdict *verdict) {
    bool is_owner = false;
    for (size_t i = 0; i < count && json_type(entry->fields) == JSON_OBJECT; i++)
        if (!owners[i].restored && same_owner(entry, &owners[i]))
            is_owner = owners[i].restored = true;
    if (!is_owner)
        return;
    ShortText index = integer_format(entry->position);
    bool has_spec = json_type(json_get(entry->fields, "f:spec")) == JSON_OBJECT;
    verdict_add(
        verdict,
        KEYS("metadata", "managedFields", index.text, "fieldsV1", "f:spec", has_spec ? "f:unschedulable" : NULL),
        cJSON_CreateRaw(has_spec ? "{}" : "{\"f:unschedulable\":{}}"));
}

static cJSON *entry_for_cordon_alone(Entry *owner, Verdict *verdict) {
    const JsonField kept[] = {{"manager", &owner->manager},        {"operation", &owner->operation},
                              {"apiVersion", &owner->api_version}, {"time", &owner->time},
                              {"fieldsType", &owner->fields_type}, {"subresource", &owner->subresource}};
    cJSON *entry = cJSON_CreateObject();
    for (size_t i = 0; i < G_N_ELEMENTS(kept); i++)
        if (kept[i].value->start)
            json_set(entry, verdict_copy(verdict, *kept[i].value), kept[i].key);
    json_set(entry, cJSON_CreateObject(), "fieldsV1", "f:spec", "f:unschedulable");
    return entry;
}

/* The API server has already recorded MCM's write, so only the cordon's ownership is put back. An entry
 * that was dropped returns to its old place: a write that only uncordons then stores nothing. */
void cordon_owners_restore(const Review *review, Verdict *verdict) {
    Entry owners[MAX_OWNERS];
    size_t count = find_owners(review->old.metadata.managed_fields, owners);
    Json entries = review->object.metadata.managed_fields;
    if (json_type(entries) != JSON_ARRAY) {
        entries = JSON_NONE;
        if (count)
            verdict_add(verdict, KEYS("metadata", "managedFields"), cJSON_CreateArray());
    }
    gint64 length = 0;
    JSON_EACH (sent, entries) {
        Entry entry = read_entry(sent.value, length++);
        restore_in_entry(&entry, owners, count, verdict);
    }
    for (size_t i = 0; i < count; i++) {
        if (owners[i].restored)
            continue;
        ShortText index = integer_format(MIN(owners[i].position, length));
        verdict_add(verdict, KEYS("metadata", "managedFields", index.text),
                    entry_for_cordon_alone(&owners[i], verdict));
        length++;
    }
}
