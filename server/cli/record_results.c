#include "server/cli/record_results.h"

#include "server/cli/record_output.h"

bool record_results_begin(Results *results, CliContext *context, RecordReport *report, const Options *options,
                          GError **error) {
    *results = results_begin(context, "records");
    if (!cli_context_open(context, options, error) || !cli_context_find_instances(context, error))
        return false;
    if (record_report_gather(report, context, options->machines, error) &&
        (report->records->len || fail(error, "no VM has a record in namespace %s", context->namespace)))
        return true;
    warnings_print(&context->warnings, NULL);
    return false;
}

void record_results_add(Results *results, const Record *record, const char *result, const char *format, ...) {
    FORMAT_ARGUMENTS(message, format);
    results_add(results, record_output_json(record), record->machine, result, message);
}
