#include "tests/simulation/rest.h"

#include "handlers/base/containers.h"
#include "tests/simulation/clock.h"
#include "tests/simulation/cloud.h"
#include "tests/simulation/invariants.h"
#include "tests/simulation/network.h"
#include "tests/simulation/replicas.h"

static bool find_collection(const char *plural, Collection *collection) {
    for (*collection = 0; PLURALS[*collection]; ++*collection)
        if (g_str_equal(PLURALS[*collection], plural))
            return true;
    *collection = NAMESPACES;
    return false;
}

void call_read(Call *call, Space *target_of, const char *method, const char *path, const char *body) {
    g_auto(GStrv) halves = g_strsplit(path, "?", 2);
    g_auto(GStrv) parts = g_strsplit(halves[0], "/", -1);
    *call = (Call){.method = g_strdup(method),
                   .path = g_strdup(path),
                   .body = g_strdup(body),
                   .query = g_uri_parse_params(halves[1] ? halves[1] : "", -1, "&", G_URI_PARAMS_NONE, NULL)};
    guint place = g_strv_length(parts) - 1;
    while (place > 0 && !find_collection(parts[place], &call->collection))
        place--;
    call->name = g_strdup(parts[place + 1]);
    call->subresource = g_strdup(call->name ? parts[place + 2] : NULL);
    bool is_a_space = call->collection == NAMESPACES || call->collection == CLUSTERS;
    const char *namespace = place > 1 && g_str_equal(parts[place - 2], "namespaces") ? parts[place - 1] : NULL;
    if (is_a_space)
    namespace = call->name;
    call->space = target_of ? target_of : namespace ? cluster_find_space(namespace) : NULL;
    call->writer = (Writer){.user = KEEPER_USER,
                            .manager = call_parameter(call, "fieldManager"),
                            .is_keeper = true,
                            .is_dry_run = *call_parameter(call, "dryRun") || (body && strstr(body, "\"dryRun\"")),
                            .process = clock_process(),
                            .sent_at = clock_now(),
                            .warnings = g_string_new(NULL)};
}

void call_clear(Call *call) {
    g_free(call->method);
    g_free(call->path);
    g_free(call->body);
    g_free(call->name);
    g_free(call->subresource);
    g_hash_table_unref(call->query);
    g_string_free(call->writer.warnings, TRUE);
}

const char *call_parameter(const Call *call, const char *name) {
    const char *value = g_hash_table_lookup(call->query, name);
    return value ? value : "";
}

static bool has_labels(const cJSON *object, const char *selector) {
    while (*selector) {
        char key[64];
        size_t key_length = strcspn(selector, "="), length = strcspn(selector, ",") - key_length - 1;
        g_strlcpy(key, selector, MIN(key_length + 1, sizeof key));
        const char *wanted = selector + key_length + 1, *value = label_of(object, key);
        if (strlen(value) != length || strncmp(value, wanted, length) != 0)
            return false;
        selector = wanted + length + (wanted[length] == ',');
    }
    return true;
}

/* The only fields that the product selects by are a name and a pod's Node, for which see list_here(). */
bool call_selects(const Call *call, const cJSON *object) {
    const char *fields = call_parameter(call, "fieldSelector");
    if (g_str_has_prefix(fields, "metadata.name="))
        return g_str_equal(name_of(object), fields + strlen("metadata.name="));
    return has_labels(object, call_parameter(call, "labelSelector"));
}

void rest_append(GString *reply, const cJSON *document) {
    g_autofree char *text = cJSON_PrintUnformatted(document);
    g_string_append(reply, text);
}

long rest_refuse(long code, const char *reason, GString *reply) {
    g_string_append_printf(reply,
                           "{\"kind\":\"Status\",\"code\":%ld,\"reason\":\"%s\",\"message\":\"%s\","
                           "\"details\":{\"name\":\"it\"}}",
                           code, reason, reason);
    return code;
}

static long answer_with(const cJSON *object, GString *reply) {
    if (object)
        rest_append(reply, object);
    else
        g_string_append(reply, "{\"kind\":\"Status\",\"status\":\"Success\"}");
    return 200;
}

static GPtrArray *list_here(const Call *call) {
    if (call->collection == PODS)
        return cluster_list_pods(call_parameter(call, "fieldSelector") + strlen("spec.nodeName="));
    return cluster_list(call->collection);
}

static long list(const Call *call, GString *reply) {
    g_autoptr(GPtrArray) all = g_ptr_array_new();
    EACH (Space, space, spaces) {
        IN_SPACE(space);
        if (!call->space || call->space == space)
            g_ptr_array_extend_and_steal(all, list_here(call));
    }
    g_string_append_printf(reply, "{\"metadata\":{\"resourceVersion\":\"%s\"},\"items\":[",
                           integer_format(cluster_version(call->collection)).text);
    for (guint i = 0, count = 0; i < all->len; i++)
        if (call_selects(call, all->pdata[i]))
            rest_append(g_string_append(reply, count++ ? "," : ""), all->pdata[i]);
    g_string_append(reply, "]}");
    return 200;
}

static bool meets(const cJSON *object, const cJSON *preconditions) {
    for (const char *const *key = KEYS("uid", "resourceVersion"); *key; key++)
        if (at(preconditions, *key) && !g_str_equal(text_at(preconditions, *key), text_at(object, "metadata", *key)))
            return false;
    return true;
}

static long patch(const Call *call, const cJSON *old, const cJSON *body, GString *reply) {
    g_autoptr(cJSON) object = cJSON_Duplicate(old, true);
    if (!cJSON_IsArray(body))
        document_merge(object, body);
    else if (!document_apply(object, body))
        return rest_refuse(422, "Invalid", reply);
    if (!meets(old, at(object, "metadata")))
        return rest_refuse(409, "Conflict", reply);
    return answer_with(cluster_write(call->collection, g_steal_pointer(&object), call->subresource, &call->writer),
                       reply);
}

static long change(const Call *call, const cJSON *old, const cJSON *body, GString *reply) {
    if (g_str_equal(call->method, "PATCH"))
        return patch(call, old, body, reply);
    if (!meets(old, at(call->subresource ? at(body, "deleteOptions") : body, "preconditions")))
        return rest_refuse(409, "Conflict", reply);
    if (call->subresource) {
        long code = cloud_evict(old, &call->writer);
        return code == 200 ? answer_with(NULL, reply)
                           : rest_refuse(code, code == 429 ? "TooManyRequests" : "InternalError", reply);
    }
    cluster_delete(call->collection, call->name, &call->writer);
    return answer_with(cluster_get(call->collection, call->name), reply);
}

long rest_answer(const Call *call, GString *reply) {
    if (strstr(call->path, "selfsubjectreviews")) {
        g_string_append(reply, "{\"status\":{\"userInfo\":{\"username\":\"" KEEPER_USER "\"}}}");
        return 201;
    }
    g_autoptr(cJSON) body = call->body ? cJSON_Parse(call->body) : NULL;
    if (!call->name && !body)
        return list(call, reply);
    if (!call->name && !text_is_object_name(name_of(body)))
        invariants_fail(NULL, "one of the %s is created with the name \"%s\"", PLURALS[call->collection],
                        name_of(body));
    IN_SPACE(call->space);
    const cJSON *old = cluster_get(call->collection, call->name ? call->name : name_of(body));
    if (!call->name && !cluster_get(NAMESPACES, here->name))
        return rest_refuse(404, "NotFound", reply);
    if (!call->name && old)
        return rest_refuse(409, "AlreadyExists", reply);
    if (!call->name && call->collection == CONFIG_MAPS && clock_now() < control.quota_full_until)
        return rest_refuse(403, "Forbidden", reply);
    if (!call->name)
        return answer_with(cluster_write(call->collection, g_steal_pointer(&body), false, &call->writer), reply);
    if (!old)
        return rest_refuse(404, "NotFound", reply);
    return body ? change(call, old, body, reply) : answer_with(old, reply);
}
