#include "handlers/reconcile/plan.h"

#include "handlers/objects/stamp.h"
#include "handlers/objects/text.h"

#define MAX_MESSAGE 1000 /* an Event's limit is 1 KiB */

static void write_free(void *data) {
    Write *write = data;
    g_free(write->namespace);
    g_free(write->name);
    g_free(write->version);
    cJSON_Delete(write->body);
    g_free(write);
}

void plan_clear(Plan *plan) {
    g_free(plan->message);
    g_free(plan->next);
    g_clear_pointer(&plan->writes, g_ptr_array_unref);
    *plan = (Plan){0};
}

G_GNUC_PRINTF(2, 0) static void set_text(char **field, const char *format, va_list arguments) {
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    g_free(*field);
    *field = text_printable(text, MAX_MESSAGE);
}

void plan_because(Plan *plan, Reason reason, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    set_text(&plan->message, format, arguments);
    va_end(arguments);
    plan->reason = reason;
}

void plan_next(Plan *plan, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    set_text(&plan->next, format, arguments);
    va_end(arguments);
}

static cJSON *add_write(Plan *plan, WriteVerb verb, const Object *target, cJSON *body) {
    Write write = {
        verb, target->kind, g_strdup(target->namespace), g_strdup(target->name), g_strdup(target->resource_version),
        body};
    if (!plan->writes)
        plan->writes = g_ptr_array_new_with_free_func(write_free);
    g_ptr_array_add(plan->writes, g_memdup2(&write, sizeof write));
    return body;
}

static cJSON *add_patch(Plan *plan, WriteVerb verb, const Object *target) {
    cJSON *patch = add_write(plan, verb, target, cJSON_CreateObject());
    json_set_text(patch, target->resource_version, "metadata", "resourceVersion");
    return patch;
}

cJSON *plan_patch(Plan *plan, const Object *target) { return add_patch(plan, WRITE_PATCH, target); }

cJSON *plan_patch_status(Plan *plan, const Object *target) { return add_patch(plan, WRITE_PATCH_STATUS, target); }

void plan_create(Plan *plan, Kind kind, const char *namespace, cJSON *object) {
    add_write(plan, WRITE_CREATE, &(Object){.kind = kind, .namespace = namespace, .name = ""}, object);
}

void plan_delete(Plan *plan, const Object *target) {
    cJSON *options = add_write(plan, WRITE_DELETE, target, cJSON_CreateObject());
    json_set_text(options, target->uid, "preconditions", "uid");
    json_set_text(options, target->resource_version, "preconditions", "resourceVersion");
}

void plan_evict(Plan *plan, const Object *pod) {
    cJSON *eviction = add_write(plan, WRITE_EVICT, pod, cJSON_CreateObject());
    json_set_text(eviction, "policy/v1", "apiVersion");
    json_set_text(eviction, "Eviction", "kind");
    json_set_text(eviction, pod->name, "metadata", "name");
    json_set_text(eviction, pod->uid, "deleteOptions", "preconditions", "uid");
}

static cJSON *patch_finalizers(Plan *plan, const Object *target, const char *const *without) {
    cJSON *kept = cJSON_CreateArray();
    JSON_EACH (finalizer, json_trusted(target->finalizers)) {
        g_autofree char *name = json_string(finalizer.value);
        if (!g_strv_contains(without, name))
            cJSON_AddItemToArray(kept, json_new_raw(finalizer.value));
    }
    json_set(plan_patch(plan, target), kept, "metadata", "finalizers");
    return kept;
}

void plan_add_finalizer(Plan *plan, const Object *target, const char *finalizer) {
    cJSON_AddItemToArray(patch_finalizers(plan, target, KEYS(finalizer)), cJSON_CreateString(finalizer));
}

void plan_remove_finalizers(Plan *plan, const Object *target, const char *const *finalizers) {
    patch_finalizers(plan, target, finalizers);
}

void patch_annotation(cJSON *patch, const char *key, const char *value) {
    json_set(patch, value ? cJSON_CreateString(value) : cJSON_CreateNull(), "metadata", "annotations", key);
}

void patch_wake(cJSON *patch, const Machine *machine) {
    json_set_text(patch, stamp_wake_value("loop", machine->meta.generation, machine->wake).text, WAKE_PATH);
    patch_annotation(patch, ANNOTATION_GENERATION, stamp_format(stamp_next(machine->stamp)).text);
}
