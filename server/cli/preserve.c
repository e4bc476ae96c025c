/* `mcm-keeper preserve`: edits the preserve value where MCM reads it, and the expiry. */
#include "handlers/machine/preserve_request.h"
#include "server/base/steady_time.h"
#include "server/cli/bulk.h"
#include "server/cli/commands.h"

#define MAX_ATTEMPTS 20 /* MCM writes to the same objects as soon as it sees the value */

typedef struct {
    Bulk *bulk;
    Target target;
    Machine *machine;
    Node *node;
    gint64 until;      /* 0 to stop */
    bool must_keep_vm; /* the user has not been asked about this one */
    GString *steps;    /* what has been done, each followed by a semicolon */
} Request;

static void request_clear(Request *request) {
    object_unref(request->machine);
    object_unref(request->node);
    g_string_free(request->steps, TRUE);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Request, request_clear)

static bool read_objects(Request *request, GError **error) {
    g_autoptr(Machine) before = g_steal_pointer(&request->machine);
    g_clear_pointer(&request->node, object_unref);
    if (!kube_get(request->bulk->context.clusters->control,
                  QUERY(KIND_MACHINE, before->meta.namespace, before->meta.name), &request->machine, error))
        return false;
    const Machine *machine = request->machine;
    if (!machine || machine->meta.deleted_at)
        return fail(error, "it is deleting, and MCM preserves no such Machine");
    KubeClient *target = request->target.client;
    if (target && !kube_get(target, QUERY(KIND_NODE, .name = machine->node_name), &request->node, error))
        return false;
    bool node_is_known = request->node || (target && !request->target.is_assumed); /* if only to be gone */
    return node_is_known || !*machine->last_applied_preserve ||
           fail(error, "Node %s holds the preserve value; " NAME_THE_TARGET, machine->node_name);
}

/* An MCM without preservation has no such field in its CRD, and would ignore the value too. */
static bool check_support(const Request *request, GError **error) {
    g_autoptr(Write) write = preserve_request_set_expiry(request->machine, request->until);
    g_autoptr(Machine) stored = NULL;
    write->dry_run = true;
    cJSON_DeleteItemFromObject(write->body, "metadata"); /* a dry run needs no precondition */
    if (!kube_write(request->bulk->context.clusters->control, write, &(WriteOptions){.result = &stored}, error))
        return false;
    return (stored && stored->preserve_expiry) || fail(error, "this MCM has no preservation, which came with v0.62");
}

static void decide(const Request *request, Plan *plan) {
    if (request->until)
        preserve_request_start(request->machine, request->node, request->until, plan);
    else
        preserve_request_stop(request->machine, request->node, plan);
}

static bool is_kept_by_preservation_alone(const Machine *machine) {
    return machine->preserve_expiry && !machine->meta.deleted_at && g_str_equal(machine->phase, "Failed");
}

static bool carry_out(Request *request, GError **error) {
    for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
        g_auto(Plan) plan = {0};
        decide(request, &plan);
        if (!plan.write)
            return true;
        if (request->must_keep_vm && is_kept_by_preservation_alone(request->machine))
            return fail(error, "it has just turned Failed, so that this would cost its VM; run the command again");
        g_autoptr(GError) failure = NULL;
        KubeClient *client =
            plan.write->kind == KIND_NODE ? request->target.client : request->bulk->context.clusters->control;
        if (kube_write(client, plan.write, &(WriteOptions){.field_manager = PLUGIN_MANAGER}, &failure))
            g_string_append_printf(request->steps, "%s; ", plan.message);
        else if (!kube_error_is_conflict(failure))
            return pass_on(&failure, error);
        if (!read_objects(request, error))
            return false;
    }
    return fail(error, "something else keeps changing the Machine or its Node");
}

static bool start(Request *request, const char *name, GError **error) {
    const Options *options = request->bulk->context.options;
    gint64 wanted = (steady_time_now() + options->preserve_for + SECOND - 1) / SECOND * SECOND;
    request->until = MAX(wanted, request->machine->preserve_expiry);
    bool had_policy = g_str_equal(preservation_effective_value(request->machine, request->node), PRESERVE_WHEN_FAILED);
    if (!check_support(request, error) || (!options->dry_run && !carry_out(request, error)))
        return false;
    return bulk_add(request->bulk, name, options->dry_run ? "planned" : "preserved", "%sit %s preserved until %s%s%s",
                    request->steps->str, options->dry_run ? "would be" : "is", time_format(request->until).text,
                    request->until > wanted ? ", which is later than asked" : "",
                    had_policy ? ". After that, a running mcm-keeper sets " PRESERVE_WHEN_FAILED " again" : "");
}

static bool stop(Request *request, const char *name, GError **error) {
    bool dry_run = request->bulk->context.options->dry_run, costs_vm = is_kept_by_preservation_alone(request->machine);
    g_auto(Plan) first = {0};
    decide(request, &first);
    if (!first.write && !request->machine->preserve_expiry)
        return bulk_add(request->bulk, name, "unchanged", "it is not preserved");
    if (!dry_run && !carry_out(request, error))
        return false;
    return bulk_add(request->bulk, name, dry_run ? "planned" : "stopped", "%sits preservation %s%s",
                    request->steps->str, dry_run ? "would end" : "ends",
                    costs_vm ? ". It is Failed, so its MachineSet will delete it and its VM" : "");
}

static bool preserve(Bulk *bulk, const Machine *machine, GError **error) {
    g_auto(Request) request = {bulk, cli_context_target(&bulk->context, bulk->context.namespace), object_ref(machine),
                               .steps = g_string_new(NULL)};
    bool stops = bulk->context.options->stop;
    request.must_keep_vm =
        stops && results_need_confirmation(&bulk->results) && !is_kept_by_preservation_alone(machine);
    if (read_objects(&request, error) && (stops ? stop : start)(&request, machine->meta.name, error))
        return true;
    return fail_within(error, "%s", request.steps->str);
}

static bool confirm(Bulk *bulk, GError **error) {
    guint count = 0;
    EACH (const Machine, machine, bulk->context.options->stop ? bulk->machines : NULL)
        count += is_kept_by_preservation_alone(machine);
    return !count || results_confirm(&bulk->results, error, "MCM will then delete %u Failed %s.", count,
                                     count == 1 ? "Machine and its VM" : "Machines and their VMs");
}

Outcome preserve_run(const Options *options, GError **error) {
    g_auto(Bulk) bulk = {0};
    if (!bulk_begin(&bulk, options, error) || !confirm(&bulk, error))
        return OUTCOME_FAILED;
    return bulk_run(&bulk, "Changing", preserve);
}
