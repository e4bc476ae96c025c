/* Keeps our bookkeeping out of managedFields. A field that nobody owns causes no server-side apply conflict, and the
 * API server looks for conflicts before it calls a webhook. */
#include "handlers/admission/rules.h"
#include "handlers/objects/annotations.h"

#define ENTRY_KEYS 4 /* metadata, managedFields, an index, fieldsV1 */
#define MAX_DEPTH 4

/* Where bookkeeping lies in a set of fields: the keys down to its parent, and how to tell it there. */
typedef struct {
    const char *const *parents;
    bool (*is_ours)(Json field);
} FieldPath;

static bool is_wake_key(Json field) { return json_is(field, "f:" WAKE_KEY); }

static bool has_only_ours(Json fields, FieldPath where) {
    size_t count = 0;
    JSON_EACH (field, fields) {
        bool is_ours = *where.parents ? json_is(field.key, *where.parents) &&
                                            has_only_ours(field.value, (FieldPath){where.parents + 1, where.is_ours})
                                      : where.is_ours(field.key);
        if (!is_ours)
            return false;
        count++;
    }
    return count > 0;
}

/* A parent that would be left empty goes too, since an empty one claims the whole map. */
static void disown(Json entry, const char *index, FieldPath where, Verdict *verdict) {
    const char *path[ENTRY_KEYS + MAX_DEPTH + 1] = {"metadata", "managedFields", index, "fieldsV1"};
    size_t depth = ENTRY_KEYS;
    Json fields = json_get(entry, "fieldsV1");
    while (*where.parents) {
        path[depth++] = *where.parents;
        fields = json_get(fields, *where.parents++);
        if (has_only_ours(fields, where)) {
            verdict_remove(verdict, path);
            return;
        }
    }
    JSON_EACH (field, fields) {
        if (!where.is_ours(field.key))
            continue;
        g_autofree char *key = json_string(field.key);
        path[depth] = key;
        verdict_remove(verdict, path);
    }
}

void disown_bookkeeping(const AdmissionContext *context, Json entries, Verdict *verdict) {
    if (context->observes || json_type(entries) != JSON_ARRAY ||
        (!json_mentions(entries, KEEPER_NAME) && !json_mentions(entries, WAKE_KEY)))
        return;
    bool has_others = false; /* without any entry, the API server would stop keeping track */
    JSON_EACH (entry, entries)
        has_others |= !metadata_entry_is_ours(entry.value);
    gint64 kept = 0;
    JSON_EACH (entry, entries) {
        ShortText index = integer_format(kept);
        if (has_others && metadata_entry_is_ours(entry.value)) {
            verdict_remove(verdict, KEYS("metadata", "managedFields", index.text));
            continue;
        }
        disown(entry.value, index.text,
               (FieldPath){KEYS("f:metadata", "f:annotations"), annotation_is_bookkeeping_field}, verdict);
        disown(entry.value, index.text, (FieldPath){KEYS("f:spec", "f:nodeTemplate", "f:metadata"), is_wake_key},
               verdict);
        kept++;
    }
}
