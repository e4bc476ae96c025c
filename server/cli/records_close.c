/* `mcm-keeper records close`: deletes the records of VMs that a person has dealt with. */
#include "server/cli/commands.h"
#include "server/cli/record_results.h"
#include "server/controllers/reclaim/assess.h"

static void close_one(Results *results, const RecordStatus *one) {
    const Record *record = one->record;
    g_autoptr(Write) write = write_delete(&record->meta);
    g_autoptr(GError) error = NULL;
    g_auto(Feasibility) feasibility = reclaim_assess_machines(&one->namespace->client, record);
    if (feasibility.state == FEASIBILITY_UNDER_WAY)
        record_results_add(results, record, "refused",
                           "its VM is being reclaimed, and closing the record would not stop that. "
                           "To end the reclaim, set " ANNOTATION_RELEASE "=now on its Machine");
    else if (results->context->options->dry_run)
        record_results_add(results, record, "planned", "ConfigMap %s/%s would be deleted", write->namespace,
                           write->name);
    else if (kube_write(results->context->clusters->control, write, NULL, &error) ||
             kube_error_is(error, KUBE_ERROR_NOT_FOUND))
        record_results_add(results, record, "closed", "ConfigMap %s/%s is deleted", write->namespace, write->name);
    else
        record_results_add(results, record, "failed", "%s", error->message);
}

Outcome records_close_run(const Options *options, GError **error) {
    g_auto(CliContext) context = {0};
    g_auto(RecordReport) report = {0};
    g_auto(Results) results = {0};
    if (!record_results_begin(&results, &context, &report, options, error))
        return OUTCOME_FAILED;
    guint kept = 0;
    EACH (const RecordStatus, one, report.records)
        kept += record_trigger_may_keep_vm(one->record->trigger);
    if (kept)
        warnings_add(&context.warnings, LEVEL_NOTE, NULL,
                     "a VM without a record no longer keeps mcm-keeper from making a stand-in, with which MCM's "
                     "collector may destroy it");
    if (kept && !results_confirm(&results, error, "Somebody may be keeping the VM of %u of these records.", kept))
        return OUTCOME_FAILED;
    EACH (const RecordStatus, one, report.records)
        close_one(&results, one);
    return results_end(&results);
}
