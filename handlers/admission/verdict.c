#include "handlers/admission/verdict.h"

#include <string.h>

#define MAX_WARNING 120 /* Kubernetes may cut longer ones */
#define MAX_PATH_KEYS 8

/* An operation is four cJSON nodes. Its text stands in the tree, in print (twice, while that grows) and in base64. */
#define OPERATION_COST 512
#define TEXT_COST 6

void verdict_clear(Verdict *verdict) {
    g_free(verdict->denial);
    cJSON_Delete(verdict->patch);
    cJSON_Delete(verdict->warnings);
    *verdict = (Verdict){0};
}

static void append(cJSON **array, cJSON *item) {
    if (!*array)
        *array = cJSON_CreateArray();
    cJSON_AddItemToArray(*array, item);
}

void verdict_warn(Verdict *verdict, const char *format, ...) {
    FORMAT_ARGUMENTS(message, format);
    g_autofree char *warning = text_printable(message, MAX_WARNING);
    append(&verdict->warnings, cJSON_CreateString(warning));
}

bool verdict_spend(Verdict *verdict, size_t bytes) {
    verdict->overdrawn |= bytes > verdict->allowance;
    if (!verdict->overdrawn)
        verdict->allowance -= bytes;
    return !verdict->overdrawn;
}

cJSON *verdict_copy(Verdict *verdict, Json value) {
    return json_new_raw(verdict_spend(verdict, TEXT_COST * value.length) ? value : JSON_NONE);
}

/* Takes `value`, which may be NULL. */
static void add_operation(Verdict *verdict, const char *name, const char *const *keys, cJSON *value) {
    size_t cost = OPERATION_COST;
    for (const char *const *key = keys; *key; key++)
        cost += TEXT_COST * strlen(*key);
    if (!verdict_spend(verdict, cost)) {
        cJSON_Delete(value);
        return;
    }
    append(&verdict->patch, json_new_operation(name, keys, value));
}

void verdict_add(Verdict *verdict, const char *const *keys, cJSON *value) {
    add_operation(verdict, "add", keys, value);
}

void verdict_remove(Verdict *verdict, const char *const *keys) { add_operation(verdict, "remove", keys, NULL); }

bool verdict_put(Verdict *verdict, Json root, const char *const *keys, cJSON *value) {
    const char *existing[MAX_PATH_KEYS + 1] = {keys[0]};
    size_t depth = 0;
    for (Json parent = root; keys[depth + 1]; depth++) {
        parent = json_get(parent, keys[depth]);
        if (json_type(parent) == JSON_ABSENT || json_type(parent) == JSON_NULL) {
            cJSON *nested = cJSON_CreateObject();
            json_set_path(nested, value, keys + depth + 1);
            value = nested;
            break;
        }
        if (json_type(parent) != JSON_OBJECT) {
            cJSON_Delete(value);
            return false;
        }
        g_assert(depth + 1 < MAX_PATH_KEYS);
        existing[depth + 1] = keys[depth + 1];
    }
    verdict_add(verdict, existing, value);
    return true;
}

const char *verdict_name(const Verdict *verdict) {
    return verdict->denial ? "denied" : verdict->patch ? "patched" : verdict->warnings ? "warned" : "allowed";
}

static void append_json(GString *out, const char *prefix, const cJSON *value) {
    g_autofree char *text = cJSON_PrintUnformatted(value);
    g_string_append(g_string_append(out, prefix), text);
}

char *verdict_encode(const Verdict *verdict, const Review *review) {
    GString *out = g_string_sized_new(512);
    g_string_append(out, "{\"apiVersion\":\"admission.k8s.io/v1\",\"kind\":\"AdmissionReview\",\"response\":{\"uid\":");
    g_string_append_len(out, review->uid.start, (gssize)review->uid.length);
    if (verdict->denial) {
        g_autoptr(cJSON) message = cJSON_CreateString(verdict->denial);
        append_json(out, ",\"allowed\":false,\"status\":{\"code\":403,\"reason\":\"Forbidden\",\"message\":", message);
        g_string_append_c(out, '}');
    } else {
        g_string_append(out, ",\"allowed\":true");
    }
    if (verdict->patch) {
        g_autofree char *patch = cJSON_PrintUnformatted(verdict->patch);
        g_autofree char *encoded = g_base64_encode((const guchar *)patch, strlen(patch));
        g_clear_pointer(&patch, g_free);
        g_string_append(out, ",\"patchType\":\"JSONPatch\",\"patch\":\"");
        g_string_append_c(g_string_append(out, encoded), '"');
    }
    if (verdict->warnings)
        append_json(out, ",\"warnings\":", verdict->warnings);
    return g_string_free(g_string_append(out, "}}"), FALSE);
}
