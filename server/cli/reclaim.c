/* `mcm-keeper reclaim`: makes and deletes a Machine for each record, with its user's own rights. The instance gives
 * those their stand-ins, and closes the records. */
#include "handlers/reclaim/machine.h"
#include "server/cli/commands.h"
#include "server/cli/output.h"
#include "server/cli/record_results.h"

#define POLL SECOND
#define RECORD_CLOSE_TIMEOUT                                                                                           \
    (10 * SECOND) /* for the instance to close a record, or say why not, after its Machine has gone */

/* A reclaim that the command waits for. */
typedef struct {
    const RecordStatus *status;
    char *machine_uid;
    bool vm_is_deleted;
    gint64 gone_at; /* monotonic */
} Awaited;

static void awaited_free(void *awaited) {
    g_free(((Awaited *)awaited)->machine_uid);
    g_free(awaited);
}

/* Without it, the Machines would stay for ever. */
static bool check_instance(CliContext *context, GError **error) {
    const Instance *instance = cli_context_instance(context, context->namespace);
    if (!cli_context_check_enforces(context, "a reclaim", error))
        return false;
    if (instance->health.target == TARGET_IS_NONE)
        warnings_add(&context->warnings, LEVEL_NOTE, NULL, "mcm-keeper has no target cluster, so no Node is drained");
    return json_at(instance->description, "flags", "reclaim").start ||
           fail(error, "the running mcm-keeper is too old to finish a reclaim; upgrade it first");
}

/* Others write to a new Machine too, so the deletion asks only for its UID. */
static bool create_and_delete(KubeClient *control, Write *creation, Machine **created, GError **error) {
    if (!kube_write(control, creation, &(WriteOptions){.field_manager = PLUGIN_MANAGER, .result = created}, error))
        return false;
    if (creation->dry_run)
        return true;
    if (!*created || !(*created)->is_reclaim)
        return fail(error, "a webhook has changed the new Machine, which is therefore not deleted");
    g_autoptr(Write) deletion = write_delete(&(*created)->meta);
    cJSON_DeleteItemFromObjectCaseSensitive(cJSON_GetObjectItemCaseSensitive(deletion->body, "preconditions"),
                                            "resourceVersion");
    return kube_write(control, deletion, NULL, error);
}

/* The Machine that is under way for the record, or NULL. */
static Machine *begin(Results *results, const RecordStatus *one) {
    const CliContext *context = results->context;
    const Record *record = one->record;
    g_autoptr(Machine) machine = NULL;
    g_autoptr(GError) error = NULL;
    if (one->creation)
        one->creation->dry_run = context->options->dry_run;
    bool is_begun = one->creation && create_and_delete(context->clusters->control, one->creation, &machine, &error);
    if (one->feasibility.state == FEASIBILITY_UNDER_WAY || kube_error_is(error, KUBE_ERROR_EXISTS))
        is_begun = kube_get(context->clusters->control, QUERY(KIND_MACHINE, context->namespace, record->machine),
                            &machine, NULL) &&
                   reclaim_machine_is_for(machine, record);
    if (!is_begun)
        record_results_add(results, record, error ? "failed" : "refused", "%s%s",
                           error ? error->message : one->feasibility.message,
                           one->feasibility.state == FEASIBILITY_NO_CONTENT && !context->options->class_name
                               ? ". Lend one with --class; `explain` suggests it"
                               : "");
    else if (context->options->dry_run)
        record_results_add(results, record, "planned", "MCM would delete the VM \"%s\"", record->provider_id);
    else if (!context->options->wait)
        record_results_add(results, record, "started", "MCM is about to delete the VM \"%s\"", record->provider_id);
    else
        return g_steal_pointer(&machine);
    return NULL;
}

static void add_success(Results *results, const RecordStatus *one) {
    if (one->borrows)
        record_results_add(results, one->record, "reclaimed",
                           "the VM \"%s\" is deleted, if MachineClass %s looks where it was made",
                           one->record->provider_id, results->context->options->class_name);
    else
        record_results_add(results, one->record, "reclaimed", "MCM has deleted the VM \"%s\"",
                           one->record->provider_id);
}

/* Returns whether it has ended. `machine` and `record` are as they are now, or NULL. */
static bool look_at(Results *results, Awaited *awaited, const Machine *machine, const Record *record) {
    const Record *was = awaited->status->record;
    if (machine && g_str_equal(machine->meta.uid, awaited->machine_uid)) {
        awaited->vm_is_deleted |= machine->vm_is_deleted;
        return false;
    }
    awaited->gone_at = awaited->gone_at ? awaited->gone_at : g_get_monotonic_time();
    if (!record && awaited->vm_is_deleted)
        add_success(results, awaited->status);
    else if (!record)
        record_results_add(results, was, "ended", "its Machine and its record are gone; the Machine's Events say why");
    else if (g_str_equal(record->failure.machine_uid, awaited->machine_uid))
        record_results_add(results, was, "failed", "the record stays, because %s", record->failure.message);
    else if (g_get_monotonic_time() > awaited->gone_at + RECORD_CLOSE_TIMEOUT)
        record_results_add(results, was, "failed", "its Machine has gone and its record has not, so try again");
    else
        return false;
    return true;
}

static bool look_at_all(Results *results, GPtrArray *awaited, GError **error) {
    const CliContext *context = results->context;
    KubeClient *control = context->clusters->control;
    g_autofree char *of_namespace = g_strconcat(RECORD_SELECTOR "," LABEL_NAMESPACE "=", context->namespace, NULL);
    g_autoptr(Store) machines = store_new(NO_INDEXES, NULL, NULL), records = store_new(NO_INDEXES, NULL, NULL);
    if (!kube_fill(control, QUERY(KIND_MACHINE, context->namespace, .labels = RECLAIM_SELECTOR), machines, error))
        return false;
    const char *listed = "";
    guint with_stand_in = 0, deleted = 0;
    for (guint i = 0; i < awaited->len;) {
        const Record *was = ((Awaited *)awaited->pdata[i])->status->record;
        g_autoptr(Machine) machine = store_get(machines, context->namespace, was->machine);
        if (!g_str_equal(listed, was->meta.namespace) &&
            !kube_fill(control, QUERY(KIND_RECORD, listed = was->meta.namespace, .labels = of_namespace), records,
                       error))
            return false;
        g_autoptr(Record) record = store_get(records, was->meta.namespace, was->meta.name);
        deleted += machine && machine->vm_is_deleted;
        with_stand_in += machine && machine_names_stand_in(machine) && !machine->vm_is_deleted;
        if (look_at(results, awaited->pdata[i], machine, record))
            g_ptr_array_remove_index(awaited, i);
        else
            i++;
    }
    g_autofree char *text = g_strdup_printf("%u to go: MCM is at work on %u, and has deleted the VM of %u",
                                            awaited->len, with_stand_in, deleted);
    output_progress(text);
    return true;
}

static bool confirm(Results *results, const RecordReport *report, GError **error) {
    guint count = 0;
    EACH (const RecordStatus, one, report->records)
        count += one->creation != NULL;
    return !count || results_confirm(results, error, "MCM will drain and delete %u %s of namespace %s.", count,
                                     count == 1 ? "VM" : "VMs", results->context->namespace);
}

Outcome reclaim_run(const Options *options, GError **error) {
    g_auto(CliContext) context = {0};
    g_auto(RecordReport) report = {0};
    g_auto(Results) results = {0};
    if (!record_results_begin(&results, &context, &report, options, error) ||
        !record_report_assess(&report, true, error) || !check_instance(&context, error) ||
        !confirm(&results, &report, error))
        return OUTCOME_FAILED;
    warnings_print(&context.warnings, results.told);
    g_autoptr(GPtrArray) awaited = g_ptr_array_new_with_free_func(awaited_free);
    EACH (const RecordStatus, one, report.records) {
        g_autofree char *text = g_strconcat("Making Machine ", one->record->machine, NULL);
        output_progress(text);
        g_autoptr(Machine) machine = begin(&results, one);
        if (machine)
            g_ptr_array_add(awaited, NEW(Awaited, one, .machine_uid = g_strdup(machine->meta.uid)));
    }
    g_autoptr(GError) failure = NULL;
    while (awaited->len && look_at_all(&results, awaited, &failure) && awaited->len)
        g_usleep(POLL);
    EACH (const Awaited, one, awaited)
        record_results_add(&results, one->status->record, "failed", "the reclaim goes on, but cannot be followed: %s",
                           failure->message);
    return results_end(&results);
}
