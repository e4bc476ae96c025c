#include "handlers/reconcile/plan.h"

#include "handlers/objects/stamp.h"
#include "handlers/objects/text.h"

#define MAX_MESSAGE 1000 /* an Event's limit is 1 KiB */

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

static cJSON *add_write(Plan *plan, Write *write) {
    if (!plan->writes)
        plan->writes = g_ptr_array_new_with_free_func((GDestroyNotify)write_free);
    g_ptr_array_add(plan->writes, write);
    return write->body;
}

cJSON *plan_patch(Plan *plan, const Object *target) { return add_write(plan, write_patch(target)); }

cJSON *plan_patch_status(Plan *plan, const Object *target) { return add_write(plan, write_patch_status(target)); }

void plan_create(Plan *plan, Kind kind, const char *namespace, cJSON *object) {
    add_write(plan, write_create(kind, namespace, object));
}

void plan_delete(Plan *plan, const Object *target) { add_write(plan, write_delete(target)); }

void plan_evict(Plan *plan, const Object *pod) { add_write(plan, write_evict(pod)); }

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
    patch_annotation(patch, ANNOTATION_GENERATION, integer_format(stamp_next(machine->stamp)).text);
}
