#include "handlers/plan.h"

#include "handlers/objects/stamp.h"

#define MAX_MESSAGE 1000 /* an Event's limit is 1 KiB */

void plan_clear(Plan *plan) {
    g_free(plan->message);
    g_free(plan->next);
    g_clear_pointer(&plan->write, write_free);
    *plan = (Plan){0};
}

static void set_text(char **field, const char *text) {
    g_free(*field);
    *field = text_printable(text, MAX_MESSAGE);
}

void plan_because(Plan *plan, Reason reason, const char *format, ...) {
    FORMAT_ARGUMENTS(text, format);
    set_text(&plan->message, text);
    plan->reason = reason;
}

void plan_next(Plan *plan, const char *format, ...) {
    FORMAT_ARGUMENTS(text, format);
    set_text(&plan->next, text);
}

void plan_rests_on(Plan *plan, const Fact *facts) {
    for (; *facts != FACT_COUNT; facts++)
        plan->needs[*facts] = READ_LIVE;
}

void plan_rests_on_if_used(Plan *plan, const Fact *facts) {
    for (; *facts != FACT_COUNT; facts++)
        if (plan->needs[*facts])
            plan->needs[*facts] = READ_LIVE;
}

cJSON *plan_step(Plan *plan, Write *write) {
    plan_drop_step(plan);
    plan->write = write;
    return write->body;
}

void plan_drop_step(Plan *plan) {
    g_clear_pointer(&plan->write, write_free);
    plan->wakes = plan->wakes_for_class = plan->records_release = false;
}

cJSON *plan_patch(Plan *plan, const Object *target) { return plan_step(plan, write_patch(target)); }

static cJSON *finalizers_without(const Object *target, const char *const *unwanted) {
    cJSON *kept = cJSON_CreateArray();
    JSON_EACH (finalizer, json_trusted(target->finalizers)) {
        g_autofree char *name = json_string(finalizer.value);
        if (!g_strv_contains(unwanted, name))
            cJSON_AddItemToArray(kept, json_new_raw(finalizer.value));
    }
    return kept;
}

cJSON *plan_add_finalizer(Plan *plan, const Object *target, const char *finalizer) {
    cJSON *patch = plan_patch(plan, target), *finalizers = finalizers_without(target, KEYS(finalizer));
    cJSON_AddItemToArray(finalizers, cJSON_CreateString(finalizer));
    json_set(patch, finalizers, "metadata", "finalizers");
    return patch;
}

cJSON *plan_remove_finalizers(Plan *plan, const Object *target, const char *const *finalizers) {
    cJSON *patch = plan_patch(plan, target);
    json_set(patch, finalizers_without(target, finalizers), "metadata", "finalizers");
    return patch;
}

void plan_disown_fields(Plan *plan, const Object *target, int place) {
    plan_step(plan, write_operations(target));
    write_add_operation(plan->write, "remove", KEYS("metadata", "managedFields", integer_format(place - 1).text), NULL);
    plan_because(plan, REASON_FIELDS_DISOWNED,
                 "Giving up our fields, so that they cause no server-side apply conflict");
}

void plan_wake(Plan *plan, const Machine *machine) {
    cJSON *patch = plan->write->body;
    json_set_text(patch, stamp_wake_value("loop", machine->meta.generation, machine->wake).text, WAKE_PATH);
    patch_annotation(patch, ANNOTATION_GENERATION, integer_format(stamp_next(machine->stamp)).text);
    plan->wakes = true;
}

void patch_annotation(cJSON *patch, const char *key, const char *value) {
    json_set(patch, value ? cJSON_CreateString(value) : cJSON_CreateNull(), "metadata", "annotations", key);
}

void plan_fit(Plan *plan, const Machine *machine) {
    if (machine_has_room(machine, 0) || !plan->write || plan->write->kind != KIND_MACHINE)
        return;
    cJSON *metadata = cJSON_GetObjectItemCaseSensitive(plan->write->body, "metadata");
    if (plan->wakes || cJSON_HasObjectItem(metadata, "labels"))
        cJSON_DeleteItemFromObjectCaseSensitive(metadata, "annotations");
}
