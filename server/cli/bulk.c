#include "server/cli/bulk.h"

#include "server/cli/output.h"

#define MAX_UNANSWERED 3 /* in a row. Each may have taken the whole --request-timeout */

static bool select_by_flags(Bulk *bulk, GError **error) {
    if (!status_report_gather(&bulk->report, &bulk->context, error))
        return false;
    EACH (const MachineStatus, one, bulk->report.machines)
        g_ptr_array_add(bulk->machines, object_ref(one->machine));
    return bulk->machines->len ||
           fail(error, "no Machine in namespace %s matches this selection", bulk->context.namespace);
}

static bool select_by_names(Bulk *bulk, GError **error) {
    CliContext *context = &bulk->context;
    if (!cli_context_find_instances(context, error))
        return false;
    cli_context_expect(context, context->namespace, false);
    cli_context_wait(context);
    for (const char *const *name = context->options->machines; *name; name++) {
        Machine *machine = NULL;
        if (!kube_get(context->clusters->control, QUERY(KIND_MACHINE, context->namespace, *name), &machine, error))
            return false;
        g_ptr_array_add(machine ? bulk->machines : bulk->missing, machine ? (void *)machine : (void *)*name);
    }
    if (!bulk->machines->len)
        return cli_context_check_namespace(context, error) &&
               fail(error, "Machine \"%s\" not found in namespace %s%s", *context->options->machines,
                    context->namespace, bulk->missing->len > 1 ? ", nor any of the others" : "");
    cli_context_warn_about(context, context->namespace, true, false);
    return true;
}

bool bulk_begin(Bulk *bulk, const Options *options, GError **error) {
    bulk->machines = views_new();
    bulk->missing = g_ptr_array_new();
    bulk->results = results_begin(&bulk->context, "machines");
    if (!cli_context_open(&bulk->context, options, error))
        return false;
    if ((options_select(options) ? select_by_flags : select_by_names)(bulk, error))
        return true;
    if (bulk->context.warnings.has_warning)
        warnings_print(&bulk->context.warnings, NULL);
    return false;
}

void bulk_clear(Bulk *bulk) {
    results_clear(&bulk->results);
    g_clear_pointer(&bulk->machines, g_ptr_array_unref);
    g_clear_pointer(&bulk->missing, g_ptr_array_unref);
    status_report_clear(&bulk->report);
    cli_context_clear(&bulk->context);
}

bool bulk_add(Bulk *bulk, const char *name, const char *result, const char *format, ...) {
    FORMAT_ARGUMENTS(message, format);
    cJSON *object = cJSON_CreateObject();
    output_set_text(object, "namespace", bulk->context.namespace);
    output_set_text(object, "name", name);
    results_add(&bulk->results, object, name, result, message);
    return true;
}

Outcome bulk_run(Bulk *bulk, const char *activity, BulkAction *action) {
    EACH (const char, name, bulk->missing)
        bulk_add(bulk, name, "failed", "it is not found in namespace %s", bulk->context.namespace);
    guint begun = 0, unanswered = 0;
    EACH (const Machine, machine, bulk->machines) {
        g_autofree char *progress = g_strdup_printf("%s Machine %u of %u", activity, ++begun, bulk->machines->len);
        g_autoptr(GError) error = NULL;
        output_progress(progress);
        if (unanswered >= MAX_UNANSWERED) {
            bulk_add(bulk, machine->meta.name, "failed", "it was not tried, since the API server no longer answers");
            continue;
        }
        if (!action(bulk, machine, &error))
            bulk_add(bulk, machine->meta.name, "failed", "%s", error->message);
        unanswered = kube_error_is(error, KUBE_ERROR_TRANSPORT) ? unanswered + 1 : 0;
    }
    return results_end(&bulk->results);
}

Write *bulk_patch(const Machine *machine) {
    Write *write = write_patch(&machine->meta);
    g_clear_pointer(&write->version, g_free);
    cJSON_DeleteItemFromObject(write->body, "metadata");
    json_set_text(write->body, machine->meta.uid, "metadata", "uid");
    return write;
}

bool bulk_write(const Bulk *bulk, Write *write, GError **error) {
    write->dry_run = bulk->context.options->dry_run;
    return kube_write(bulk->context.clusters->control, write, &(WriteOptions){.field_manager = PLUGIN_MANAGER}, error);
}
