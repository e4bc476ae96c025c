#include "server/cli/status_report.h"

#include "handlers/reconcile/ownership.h"

#include <stdio.h>
#include <string.h>

/* A deletion that is stuck goes first, since its VM costs money and holds up a rolling update. */
static int rank(const Case *one) {
    Reason reason = one->finding.plan.reason;
    if (reason_is_stuck(reason))
        return one->machine->meta.deleted_at ? 0 : 1;
    if (one->is_orphan)
        return 2;
    return reason_is_held(reason) ? 3 : 4;
}

static int worst_first(const void *a, const void *b) {
    const Case *left = *(const Case *const *)a, *right = *(const Case *const *)b;
    if (rank(left) != rank(right))
        return rank(left) - rank(right);
    return (left->finding.since > right->finding.since) - (left->finding.since < right->finding.since);
}

bool status_is_notable(const char *state) { return !g_strv_contains(KEYS("ok", "deleting"), state); }

GPtrArray *status_notable(const Survey *survey) {
    GPtrArray *notable = g_ptr_array_new();
    for (guint i = 0; i < survey->cases->len; i++)
        if (status_is_notable(report_state(survey->cases->pdata[i])))
            g_ptr_array_add(notable, survey->cases->pdata[i]);
    g_ptr_array_sort(notable, worst_first); /* stable, so equals stay in the order of their names */
    return notable;
}

void status_add_cells(Table *table, const Scene *scene, const char *const *cells) {
    table_add(table, cells + (*scene->namespace != '\0'));
}

static const char *if_wide(const Scene *scene, const char *cell) {
    return g_str_equal(scene->options->output, "wide") ? cell : NULL;
}

void status_add_header(Table *table, const Scene *scene) {
    status_add_cells(table, scene,
                     KEYS("NAMESPACE", "NAME", "STATE", "REASON", "FOR", "PHASE", "CLASS", "NODE", "AGE",
                          if_wide(scene, "PROVIDERID"), "MESSAGE"));
}

void status_add_row(Table *table, const Scene *scene, const Case *one) {
    const Machine *machine = one->machine;
    const Plan *plan = &one->finding.plan;
    ShortText lasted = output_age(one->finding.since), age = output_age(machine->meta.created_at);
    status_add_cells(table, scene,
                     KEYS(machine->meta.namespace, machine->meta.name, report_state(one), reason_name(plan->reason),
                          lasted.text, machine->phase, machine->class_name, ownership_node_name(machine, one->node),
                          age.text, if_wide(scene, machine->provider_id), plan->message ? plan->message : ""));
}

static void print_records(const Scene *scene, const char *heading, GPtrArray *records) {
    if (!records->len)
        return;
    g_auto(Table) table = {0};
    status_add_cells(&table, scene,
                     KEYS("NAMESPACE", "MACHINE", "PROVIDERID", "NODE", "CLASS", "TRIGGER", "AGE", "RECORD"));
    for (guint i = 0; i < records->len; i++) {
        const Record *record = records->pdata[i];
        ShortText age = output_age(record->time);
        status_add_cells(&table, scene,
                         KEYS(record->machine_namespace, record->machine, record->provider_id, record->node,
                              record->class_name, record_trigger_name(record->trigger), age.text, record->meta.name));
    }
    printf("\n%s\n", heading);
    table_print(&table);
}

static void print_nodes(GPtrArray *nodes) {
    if (!nodes->len)
        return;
    g_auto(Table) table = {0};
    table_add(&table, KEYS("NODE", "STATE", "REASON", "FOR", "ONCE ITS VM IS GONE, RUN IN THE TARGET"));
    for (guint i = 0; i < nodes->len; i++) {
        const NodeCase *one = nodes->pdata[i];
        ShortText lasted = output_age(one->finding.since);
        table_add(&table, KEYS(one->node->meta.name, "stuck", reason_name(one->finding.plan.reason), lasted.text,
                               one->finding.advice_count ? one->finding.advice[0].command : ""));
    }
    puts("\nNodes that are deleting, and have no Machine:");
    table_print(&table);
}

static void print_sentence(const Scene *scene, const Survey *survey) {
    const char *scope = *scene->namespace ? "namespace " : "any namespace";
    const char *which = scene->options->selector ? "with these labels " : "";
    bool is_all = !*which && !survey->released->len && !survey->releasing->len && !survey->nodes->len &&
                  !scene->remarks.has_warning;
    if (survey->cases->len == 0)
        printf("There are no Machines %sin %s%s.\n", which, scope, scene->namespace);
    else
        printf("%sNo Machine %sin %s%s is orphaned, stuck, preserved, paused or without a class (%u checked).\n",
               is_all ? "All is well. " : "", which, scope, scene->namespace, survey->cases->len);
}

static void print_text(const Scene *scene, const Survey *survey, GPtrArray *notable, Table *table) {
    if (notable->len)
        status_add_header(table, scene);
    else
        print_sentence(scene, survey);
    for (guint i = 0; i < notable->len; i++)
        status_add_row(table, scene, notable->pdata[i]);
    table_print(table);
    print_nodes(survey->nodes);
    print_records(scene, "Releasing Machines; leave their VMs alone until they are gone:", survey->releasing);
    print_records(scene, "Released Machines, whose VMs may still be running:", survey->released);
}

static void add_records(cJSON *out, const char *key, GPtrArray *records) {
    cJSON *array = cJSON_AddArrayToObject(out, key);
    for (guint i = 0; i < records->len; i++)
        cJSON_AddItemToArray(array, report_record_json(records->pdata[i]));
}

static void print_data(const Scene *scene, const Survey *survey, GPtrArray *notable) {
    g_autoptr(cJSON) out = cJSON_CreateObject();
    cJSON *machines = cJSON_AddArrayToObject(out, "machines");
    for (guint i = 0; i < notable->len; i++)
        cJSON_AddItemToArray(machines, report_machine_json(notable->pdata[i]));
    add_records(out, "records", survey->released);
    add_records(out, "releasing", survey->releasing);
    cJSON *nodes = cJSON_AddArrayToObject(out, "nodes");
    for (guint i = 0; i < survey->nodes->len; i++)
        cJSON_AddItemToArray(nodes, report_node_json(survey->nodes->pdata[i]));
    json_set(out, remarks_json(&scene->remarks), "remarks");
    output_print_data(scene->options, out);
}

static void print_names(GPtrArray *notable) {
    g_auto(Table) table = {0};
    for (guint i = 0; i < notable->len; i++) {
        g_autofree char *name =
            g_strconcat("machine." MCM_GROUP "/", ((const Case *)notable->pdata[i])->machine->meta.name, NULL);
        table_add(&table, KEYS(name));
    }
    table_print(&table);
}

void status_print(const Scene *scene, const Survey *survey, Table *table) {
    g_autoptr(GPtrArray) notable = status_notable(survey);
    if (output_is_data(scene->options))
        print_data(scene, survey, notable);
    else if (g_str_equal(scene->options->output, "name"))
        print_names(notable);
    else
        print_text(scene, survey, notable, table);
}
