#include "server/cli/report.h"

#include "handlers/objects/text.h"
#include "handlers/reconcile/ownership.h"
#include "handlers/reconcile/preservation.h"

#include <stdio.h>

#define MAX_CELL 1200
#define MAX_COLUMNS 8
#define COLUMN_GAP 3

const char *report_state(const Diagnosis *diagnosis) {
    const Machine *machine = diagnosis->machine;
    if (diagnosis->is_orphan)
        return "orphaned";
    if (machine->paused)
        return "paused";
    if (!diagnosis->has_class)
        return "no-class";
    if (diagnosis->plan.reason == REASON_INVALID_PRESERVE_VALUE && !machine->preserve_expiry)
        return "invalid";
    if (machine->preserve_expiry && !machine->meta.deleted_at)
        return "preserved";
    if (reason_tone(diagnosis->plan.reason) == TONE_HOLD)
        return "stuck";
    return machine->meta.deleted_at ? "deleting" : "ok";
}

const char *report_preserve(const Diagnosis *diagnosis) {
    return preservation_effective_value(diagnosis->machine, *diagnosis->machine->node_name ? diagnosis->node : NULL);
}

static void set_if_any(cJSON *object, const char *key, const char *text) {
    g_autofree char *valid = text && *text ? g_utf8_make_valid(text, -1) : NULL;
    if (valid)
        json_set_text(object, valid, key);
}

static void set_time(cJSON *object, const char *key, gint64 instant) {
    set_if_any(object, key, instant ? time_format(instant).text : NULL);
}

cJSON *report_machine_json(const Diagnosis *diagnosis) {
    const Machine *machine = diagnosis->machine;
    cJSON *object = cJSON_CreateObject();
    set_if_any(object, "namespace", machine->meta.namespace);
    set_if_any(object, "name", machine->meta.name);
    set_if_any(object, "state", report_state(diagnosis));
    set_if_any(object, "reason", reason_name(diagnosis->plan.reason));
    json_set(object, cJSON_CreateBool(reason_tone(diagnosis->plan.reason) == TONE_HOLD), "held");
    set_if_any(object, "message", diagnosis->plan.message);
    set_if_any(object, "next", diagnosis->plan.next);
    set_if_any(object, "pending", diagnosis->stamps.message);
    set_if_any(object, "phase", machine->phase);
    set_if_any(object, "class", machine->class_name);
    set_if_any(object, "originalClass", machine->original_class);
    set_if_any(object, "node", ownership_node_name(machine, diagnosis->node));
    set_if_any(object, "disownedNode", machine->disowned_node);
    if (diagnosis->record)
        json_set(object, cJSON_CreateTrue(), "releasing");
    set_if_any(object, "providerID", machine->provider_id);
    set_if_any(object, "preserve", report_preserve(diagnosis));
    set_if_any(object, "mcmError", machine->last_error);
    set_time(object, "preserveExpiryTime", machine->preserve_expiry);
    set_time(object, "creationTimestamp", machine->meta.created_at);
    set_time(object, "deletionTimestamp", machine->meta.deleted_at);
    return object;
}

cJSON *report_record_json(const Record *record) {
    cJSON *object = cJSON_CreateObject();
    set_if_any(object, "namespace", record->machine_namespace);
    set_if_any(object, "machine", record->machine);
    set_if_any(object, "providerID", record->provider_id);
    set_if_any(object, "node", record->node);
    set_if_any(object, "nodeDoubt", record->node_doubt);
    set_if_any(object, "class", record->class_name);
    set_time(object, "time", record->time);
    set_if_any(object, "reason", record->reason);
    set_if_any(object, "configMap", record->meta.name);
    set_if_any(object, "configMapNamespace", record->meta.namespace);
    return object;
}

/* cJSON leaves DEL, C1 controls and direction marks as they are, and a terminal would obey them. */
void report_print_json(const cJSON *value) {
    g_autofree char *text = cJSON_Print(value);
    for (const char *at = text; *at; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        if (character >= 0x7F && character <= 0xFFFF && !g_unichar_isprint(character))
            printf("\\u%04x", character);
        else
            fwrite(at, 1, (size_t)(g_utf8_next_char(at) - at), stdout);
    }
    putchar('\n');
}

GPtrArray *report_table_new(void) { return g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev); }

void report_add_row(GPtrArray *table, const char *const *cells) {
    char **row = g_new0(char *, MAX_COLUMNS + 1);
    for (size_t i = 0; i < MAX_COLUMNS && cells[i]; i++)
        row[i] = text_printable(*cells[i] ? cells[i] : "<none>", MAX_CELL);
    g_ptr_array_add(table, row);
}

void report_print_table(GPtrArray *table) {
    glong widths[MAX_COLUMNS] = {0};
    for (guint row = 0; row < table->len; row++)
        for (char **cells = table->pdata[row], **cell = cells; *cell; cell++)
            widths[cell - cells] = MAX(widths[cell - cells], g_utf8_strlen(*cell, -1));
    for (guint row = 0; row < table->len; row++) {
        for (char **cells = table->pdata[row], **cell = cells; *cell; cell++)
            printf("%s%*s", *cell, cell[1] ? (int)(widths[cell - cells] - g_utf8_strlen(*cell, -1)) + COLUMN_GAP : 0,
                   "");
        putchar('\n');
    }
}

ShortText report_age(gint64 instant) { return duration_format(g_get_real_time() - instant); }

void report_warn_about_target(const Survey *survey) {
    g_autofree char *fault = survey->target_fault ? text_printable(survey->target_fault, MAX_CELL) : NULL;
    if (fault)
        fprintf(stderr, "Warning: Nodes are left out: %s\n", fault);
}
