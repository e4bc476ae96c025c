/* `mcm-keeper status`: the Machines that need attention, and the release records. */
#include "handlers/reconcile/ownership.h"
#include "server/cli/report.h"
#include "server/commands.h"

#include <stdio.h>

static bool is_notable(const Diagnosis *diagnosis) {
    return !g_strv_contains(KEYS("ok", "deleting"), report_state(diagnosis));
}

static void add_records(cJSON *out, const char *key, GPtrArray *records) {
    cJSON *array = cJSON_AddArrayToObject(out, key);
    for (guint i = 0; i < records->len; i++)
        cJSON_AddItemToArray(array, report_record_json(records->pdata[i]));
}

static void print_json(const Survey *survey) {
    g_autoptr(cJSON) out = cJSON_CreateObject();
    cJSON *machines = cJSON_AddArrayToObject(out, "machines");
    for (guint i = 0; i < survey->diagnoses->len; i++)
        if (is_notable(survey->diagnoses->pdata[i]))
            cJSON_AddItemToArray(machines, report_machine_json(survey->diagnoses->pdata[i]));
    add_records(out, "records", survey->released);
    add_records(out, "releasing", survey->releasing);
    report_print_json(out);
}

/* `skip` is 1 to leave out the namespace column. */
static GPtrArray *machine_table(const Survey *survey, int skip) {
    GPtrArray *table = report_table_new();
    report_add_row(table, KEYS("NAMESPACE", "NAME", "STATE", "REASON", "PHASE", "CLASS", "NODE", "AGE") + skip);
    for (guint i = 0; i < survey->diagnoses->len; i++) {
        const Diagnosis *diagnosis = survey->diagnoses->pdata[i];
        const Machine *machine = diagnosis->machine;
        ShortText age = report_age(machine->meta.created_at);
        if (is_notable(diagnosis))
            report_add_row(table, KEYS(machine->meta.namespace, machine->meta.name, report_state(diagnosis),
                                       reason_name(diagnosis->plan.reason), machine->phase, machine->class_name,
                                       ownership_node_name(machine, diagnosis->node), age.text) +
                                      skip);
    }
    return table;
}

static void print_records(const char *heading, GPtrArray *records, int skip) {
    if (!records->len)
        return;
    g_autoptr(GPtrArray) table = report_table_new();
    report_add_row(table, KEYS("NAMESPACE", "MACHINE", "PROVIDERID", "NODE", "CLASS", "AGE", "RECORD") + skip);
    for (guint i = 0; i < records->len; i++) {
        const Record *record = records->pdata[i];
        ShortText age = report_age(record->time);
        report_add_row(table, KEYS(record->machine_namespace, record->machine, record->provider_id, record->node,
                                   record->class_name, age.text, record->meta.name) +
                                  skip);
    }
    printf("\n%s\n", heading);
    report_print_table(table);
}

static void print_text(const Survey *survey, const char *namespace) {
    g_autoptr(GPtrArray) machines = machine_table(survey, *namespace ? 1 : 0);
    guint count = survey->diagnoses->len;
    const char *scope = *namespace ? "namespace " : "any namespace";
    if (machines->len > 1)
        report_print_table(machines);
    else if (count == 0)
        printf("There are no Machines in %s%s.\n", scope, namespace);
    else
        printf("%sNo Machine in %s%s is orphaned, preserved, paused or without a class (%u checked).\n",
               survey->released->len || survey->releasing->len ? "" : "All is well. ", scope, namespace, count);
    print_records("Releasing Machines; leave their VMs alone until they are gone:", survey->releasing,
                  *namespace ? 1 : 0);
    print_records("Released Machines, whose VMs may still be running:", survey->released, *namespace ? 1 : 0);
}

bool status_run(const Options *options, GError **error) {
    g_autoptr(Clusters) clusters = clusters_open(options, error);
    g_auto(Survey) survey = {0};
    if (!clusters || !survey_take(&survey, clusters, options, error))
        return false;
    report_warn_about_target(&survey);
    if (g_str_equal(options->output, "json"))
        print_json(&survey);
    else
        print_text(&survey, clusters->policy.namespace);
    return true;
}
