/* /mutate for Nodes: MCM may not lift a cordon that somebody else placed. */
#include "handlers/admission/rules.h"
#include "handlers/objects/node.h"

/* Matching entries is quadratic. The API server keeps 10 of updates, and one for each manager that applies. */
#define MAX_RESTORED_OWNERS 32

static const char *const ENTRY_IDENTITY[] = {"manager", "operation", "apiVersion", "subresource"};

static bool same_owner(Json a, Json b) {
    for (size_t i = 0; i < G_N_ELEMENTS(ENTRY_IDENTITY); i++)
        if (!json_same(json_get(a, ENTRY_IDENTITY[i]), json_get(b, ENTRY_IDENTITY[i])))
            return false;
    return true;
}

/* Gives the field back to an owner that still has an entry. False when it has none. */
static bool restore_in_entry(Json entries, Json owner, Verdict *verdict) {
    gint64 position = 0;
    JSON_EACH (entry, entries) {
        Json fields = json_get(entry.value, "fieldsV1");
        if (json_type(fields) == JSON_OBJECT && same_owner(entry.value, owner)) {
            ShortText index = integer_format(position);
            bool has_spec = json_type(json_get(fields, "f:spec")) == JSON_OBJECT;
            verdict_add(verdict,
                        KEYS("metadata", "managedFields", index.text, "fieldsV1", "f:spec",
                             has_spec ? "f:unschedulable" : NULL),
                        cJSON_CreateRaw(has_spec ? "{}" : "{\"f:unschedulable\":{}}"));
            return true;
        }
        position++;
    }
    return false;
}

static cJSON *entry_for_cordon_alone(Json owner) {
    cJSON *entry = cJSON_CreateObject();
    for (const char *const *key = KEYS("manager", "operation", "apiVersion", "time", "fieldsType", "subresource"); *key;
         key++) {
        Json value = json_get(owner, *key);
        if (value.start)
            json_set(entry, json_new_raw(value), *key);
    }
    json_set(entry, cJSON_CreateObject(), "fieldsV1", "f:spec", "f:unschedulable");
    return entry;
}

/* The API server has already recorded MCM's write, so only the cordon's ownership is put back. An entry
 * that was dropped returns to its old place: a write that only uncordons then stores nothing. */
static void restore_owners(const Review *review, Verdict *verdict) {
    Json entries = review->object.metadata.managed_fields;
    struct {
        Json owner;
        gint64 position;
    } dropped[MAX_RESTORED_OWNERS];
    size_t owners = 0, dropped_count = 0;
    gint64 position = 0, length = 0;
    if (json_type(entries) != JSON_ARRAY)
        entries = JSON_NONE;
    JSON_EACH (old, review->old.metadata.managed_fields) {
        if (node_entry_owns_cordon(old.value) && owners++ < MAX_RESTORED_OWNERS &&
            !restore_in_entry(entries, old.value, verdict)) {
            dropped[dropped_count].owner = old.value;
            dropped[dropped_count++].position = position;
        }
        position++;
    }
    JSON_EACH (entry, entries)
        length++;
    if (dropped_count && !entries.start)
        verdict_add(verdict, KEYS("metadata", "managedFields"), cJSON_CreateArray());
    for (size_t i = 0; i < dropped_count; i++, length++) {
        ShortText index = integer_format(MIN(dropped[i].position, length));
        verdict_add(verdict, KEYS("metadata", "managedFields", index.text), entry_for_cordon_alone(dropped[i].owner));
    }
}

void guard_cordon(const Review *review, const Knowledge *knowledge, Verdict *verdict) {
    const Policy *policy = knowledge->policy;
    if (json_is_true(json_get(review->object.spec, "unschedulable")) ||
        node_cordon(&review->old.metadata, review->old.spec, policy) != CORDON_FOREIGN ||
        node_in_place_update(&review->old.metadata) || !review_user_matches(review, KEYS(policy->mcm_user)) ||
        !verdict_put(verdict, review->object.root, KEYS("spec", "unschedulable"), cJSON_CreateTrue()))
        return;
    restore_owners(review, verdict);
    verdict->effect = "keep this cordon, which MCM did not place";
    verdict->kept_cordon = true;
    verdict_warn(verdict, "mcm-keeper kept this Node's cordon, which MCM did not place");
}
