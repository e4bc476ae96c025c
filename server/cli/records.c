/* `mcm-keeper records`: the VMs that may have outlived their Machines. */
#include "server/cli/commands.h"
#include "server/cli/output.h"
#include "server/cli/record_output.h"

static void add_row(Table *table, const Options *options, const char **cells, size_t narrow) {
    if (!output_is_wide(options))
        cells[narrow] = NULL;
    table_add(table, options->all_namespaces ? cells : cells + 1);
}

static void print_table(const RecordReport *report) {
    const Options *options = report->context->options;
    g_auto(Table) table = {0};
    const char *headings[] = {"NAMESPACE", "MACHINE", "TRIGGER", "AGE",    "WHERE", "VM",
                              "RECLAIM",   "NODE",    "CLASS",   "DETAIL", NULL};
    const size_t narrow = 7;
    if (!options->no_headers)
        add_row(&table, options, headings, narrow);
    EACH (const RecordStatus, one, report->records) {
        const Record *record = one->record;
        ShortText age = output_age(record->time);
        g_autofree char *where = record_output_where(record), *vm = record_output_vm(record);
        g_autofree char *state = g_strconcat(feasibility_name(&one->feasibility), one->is_automatic ? ",Automatic" : "",
                                             record->failure.count ? ",FailedBefore" : "", NULL);
        const char *cells[] = {record->machine_namespace,
                               record->machine,
                               record_trigger_name(record->trigger),
                               age.text,
                               where,
                               vm,
                               state,
                               record->node,
                               record->class_name,
                               one->feasibility.message ? one->feasibility.message : record->failure.message,
                               NULL};
        add_row(&table, options, cells, narrow);
    }
    table_print(&table);
}

static void print_data(const RecordReport *report) {
    g_autoptr(cJSON) out = cJSON_CreateObject();
    cJSON *records = cJSON_AddArrayToObject(out, "records");
    EACH (const RecordStatus, one, report->records)
        cJSON_AddItemToArray(records, record_output_status_json(one));
    cli_context_print_data(report->context, out);
}

Outcome records_run(const Options *options, GError **error) {
    g_auto(CliContext) context = {0};
    g_auto(RecordReport) report = {0};
    if (!cli_context_open(&context, options, error) || !cli_context_find_instances(&context, error) ||
        !record_report_gather(&report, &context, NULL, error) || !record_report_assess(&report, false, error))
        return OUTCOME_FAILED;
    if (output_is_data(options))
        print_data(&report);
    else if (report.records->len)
        print_table(&report);
    else if (!context.warnings.has_warning && !options->no_headers)
        printf("No VM has a record in %s.\n", cli_context_scope(&context));
    fflush(stdout);
    warnings_print(&context.warnings, NULL);
    return !report.records->len && context.warnings.has_warning ? OUTCOME_FAILED : OUTCOME_DONE;
}
