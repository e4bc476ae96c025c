#include "server/cli/record_results.h"

#include "server/cli/output.h"
#include "server/cli/record_output.h"

#define MAX_LINE 2000

void record_results_clear(RecordResults *results) {
    cJSON_Delete(results->all);
    g_clear_pointer(&results->told, g_hash_table_unref);
}

bool record_results_begin(RecordResults *results, CliContext *context, RecordReport *report, const Options *options,
                          GError **error) {
    *results = (RecordResults){context, .all = cJSON_CreateArray(),
                               .told = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    if (!cli_context_open(context, options, error) || !cli_context_find_instances(context, error))
        return false;
    if (record_report_gather(report, context, options->machines, error) &&
        (report->records->len || fail(error, "no VM has a record in namespace %s", context->namespace)))
        return true;
    warnings_print(&context->warnings, NULL);
    return false;
}

void record_results_add(RecordResults *results, const Record *record, const char *result, const char *format, ...) {
    FORMAT_ARGUMENTS(message, format);
    cJSON *object = record_output_json(record);
    output_set_text(object, "result", result);
    output_set_text(object, "message", message);
    cJSON_AddItemToArray(results->all, object);
    results->failures += g_strv_contains(KEYS("refused", "failed"), result);
    if (output_is_data(results->context->options))
        return;
    g_autofree char *line = g_strdup_printf("%s %s: %s.", record->machine, result, message);
    g_autofree char *printable = text_printable(line, MAX_LINE);
    output_progress(NULL);
    puts(printable);
    fflush(stdout);
}

Outcome record_results_end(const RecordResults *results) {
    const CliContext *context = results->context;
    guint count = (guint)cJSON_GetArraySize(results->all);
    output_progress(NULL);
    if (output_is_data(context->options)) {
        g_autoptr(cJSON) out = cJSON_CreateObject();
        cJSON_AddItemReferenceToObject(out, "records", results->all);
        json_set(out, warnings_json(&context->warnings), "remarks");
        output_print_data(context->options, out);
    } else if (count > 1) {
        printf("%u of %u %s.\n", count - results->failures, count,
               context->options->dry_run ? "can be done" : "are done");
    }
    fflush(stdout);
    warnings_print(&context->warnings, results->told);
    return results->failures ? OUTCOME_FAILED : OUTCOME_DONE;
}
