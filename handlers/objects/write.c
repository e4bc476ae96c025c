#include "handlers/objects/write.h"

static Write *write_new(WriteVerb verb, const Object *target, cJSON *body) {
    return NEW(Write, .verb = verb, .kind = target->kind, .namespace = g_strdup(target->namespace),
               .name = g_strdup(target->name), .uid = g_strdup(target->uid),
               .version = g_strdup(target->resource_version), .body = body);
}

void write_free(Write *write) {
    g_free(write->namespace);
    g_free(write->name);
    g_free(write->uid);
    g_free(write->version);
    cJSON_Delete(write->body);
    g_free(write);
}

Write *write_patch(const Object *target) {
    Write *write = write_new(WRITE_PATCH, target, cJSON_CreateObject());
    json_set_text(write->body, target->resource_version, "metadata", "resourceVersion");
    return write;
}

Write *write_patch_status(const Object *target) {
    Write *write = write_patch(target);
    write->verb = WRITE_PATCH_STATUS;
    return write;
}

Write *write_operations(const Object *target) {
    Write *write = write_new(WRITE_PATCH, target, cJSON_CreateArray());
    write_add_operation(write, "replace", KEYS("metadata", "resourceVersion"),
                        cJSON_CreateString(target->resource_version));
    return write;
}

void write_add_operation(Write *write, const char *operation, const char *const *keys, cJSON *value) {
    cJSON_AddItemToArray(write->body, json_new_operation(operation, keys, value));
}

Write *write_create(Kind kind, const char *namespace, cJSON *object) {
    const cJSON *name = cJSON_GetObjectItemCaseSensitive(cJSON_GetObjectItemCaseSensitive(object, "metadata"), "name");
    return write_new(WRITE_CREATE, &(Object){.kind = kind, .namespace = namespace, .name = name->valuestring}, object);
}

Write *write_apply(Kind kind, const Object *existing, cJSON *object) {
    Write *write = write_create(kind, "", object);
    write->verb = WRITE_APPLY;
    if (existing)
        json_set_text(object, existing->resource_version, "metadata", "resourceVersion");
    return write;
}

Write *write_patch_or_create(const Object *existing, Kind kind, const char *namespace, const char *name) {
    if (existing)
        return write_patch(existing);
    cJSON *object = cJSON_CreateObject();
    json_set_text(object, name, "metadata", "name");
    return write_create(kind, namespace, object);
}

Write *write_delete(const Object *target) {
    cJSON *options = cJSON_CreateObject();
    json_set_text(options, target->uid, "preconditions", "uid");
    json_set_text(options, target->resource_version, "preconditions", "resourceVersion");
    return write_new(WRITE_DELETE, target, options);
}

Write *write_evict(const Object *pod, bool dry_run) {
    cJSON *eviction = cJSON_CreateObject();
    json_set_text(eviction, "policy/v1", "apiVersion");
    json_set_text(eviction, "Eviction", "kind");
    json_set_text(eviction, pod->name, "metadata", "name");
    json_set_text(eviction, pod->uid, "deleteOptions", "preconditions", "uid");
    if (dry_run)
        json_set(eviction, json_new_list("All"), "deleteOptions", "dryRun");
    Write *write = write_new(WRITE_EVICT, pod, eviction);
    write->dry_run = dry_run;
    return write;
}
