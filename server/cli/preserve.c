/* `mcm-keeper preserve MACHINE`: edits the preserve value where MCM reads it, and the expiry. */
#include "handlers/machine/preserve_request.h"
#include "server/base/steady_time.h"
#include "server/cli/commands.h"
#include "server/cli/context.h"
#include "server/cli/output.h"

#define MAX_ATTEMPTS 20 /* MCM writes to the same objects as soon as it sees the value */

typedef struct {
    CliContext *context;
    Target target;
    Machine *machine;
    Node *node;
    gint64 until;
    Table lines;
} Request;

static void request_clear(Request *request) {
    object_unref(request->machine);
    object_unref(request->node);
    table_clear(&request->lines);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Request, request_clear)

static bool read_objects(Request *request, GError **error) {
    const CliContext *context = request->context;
    const char *name = context->options->machine;
    g_clear_pointer(&request->machine, object_unref);
    g_clear_pointer(&request->node, object_unref);
    if (!kube_get(context->clusters->control, QUERY(KIND_MACHINE, context->namespace, name), &request->machine, error))
        return false;
    const Machine *machine = request->machine;
    if (!machine)
        return cli_context_check_namespace(context, error) &&
               fail(error, "Machine \"%s\" not found in namespace %s", name, context->namespace);
    if (machine->meta.deleted_at)
        return fail(error, "Machine %s is deleting, and MCM preserves no such Machine", name);
    KubeClient *target = request->target.client;
    if (target && !kube_get(target, QUERY(KIND_NODE, .name = machine->node_name), &request->node, error))
        return false;
    bool node_is_known = request->node || (target && !request->target.is_assumed); /* if only to be gone */
    return node_is_known || !*machine->last_applied_preserve ||
           fail(error,
                "Node %s holds the preserve value; name its cluster with --target-kubeconfig or --target-context",
                machine->node_name);
}

/* An MCM without preservation has no such field in its CRD, and would ignore the value too. */
static bool check_support(const Request *request, GError **error) {
    g_autoptr(Write) write = preserve_request_set_expiry(request->machine, request->until);
    g_autoptr(Machine) stored = NULL;
    write->dry_run = true;
    cJSON_DeleteItemFromObject(write->body, "metadata"); /* a dry run needs no precondition */
    if (!kube_write(request->context->clusters->control, write, &(WriteOptions){.result = &stored}, error))
        return false;
    return (stored && stored->preserve_expiry) || fail(error, "this MCM has no preservation, which came with v0.62");
}

static bool carry_out(Request *request, GError **error) {
    for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
        g_auto(Plan) plan = {0};
        if (request->until)
            preserve_request_start(request->machine, request->node, request->until, &plan);
        else
            preserve_request_stop(request->machine, request->node, &plan);
        if (!plan.write)
            return true;
        g_autoptr(GError) failure = NULL;
        KubeClient *client =
            plan.write->kind == KIND_NODE ? request->target.client : request->context->clusters->control;
        if (kube_write(client, plan.write, &(WriteOptions){.field_manager = PLUGIN_MANAGER}, &failure)) {
            table_add(&request->lines, KEYS(plan.message));
        } else if (!kube_error_is_conflict(failure))
            return pass_on(&failure, error);
        if (!read_objects(request, error))
            return false;
    }
    return fail(error, "something else keeps changing the Machine or its Node");
}

static bool start(Request *request, GError **error) {
    gint64 wanted = (steady_time_now() + request->context->options->preserve_for + SECOND - 1) / SECOND * SECOND;
    request->until = MAX(wanted, request->machine->preserve_expiry);
    if (!check_support(request, error) || !carry_out(request, error))
        return false;
    g_autofree char *line =
        g_strdup_printf("Machine %s is preserved until %s%s.", request->machine->meta.name,
                        time_format(request->until).text, request->until > wanted ? ", which is later than asked" : "");
    table_add(&request->lines, KEYS(line));
    return true;
}

static bool stop(Request *request, GError **error) {
    bool was_preserved = request->machine->preserve_expiry, has_failed = g_str_equal(request->machine->phase, "Failed");
    if (!carry_out(request, error))
        return false;
    if (!was_preserved && !request->lines.rows)
        table_add(&request->lines, KEYS("The Machine is not preserved."));
    else if (has_failed)
        table_add(&request->lines,
                  KEYS("Preservation ends. The Machine is Failed, so its MachineSet will delete it and its VM."));
    else
        table_add(&request->lines, KEYS("Preservation ends."));
    return true;
}

Outcome preserve_run(const Options *options, GError **error) {
    g_auto(CliContext) context = {0};
    if (!cli_context_open(&context, options, error) || !cli_context_find_instances(&context, error))
        return OUTCOME_FAILED;
    cli_context_expect(&context, context.namespace, false);
    cli_context_wait(&context);
    g_auto(Request) request = {.context = &context};
    request.target = cli_context_target(&context, cli_context_instance(&context, context.namespace));
    bool done = read_objects(&request, error);
    if (done)
        done = options->stop ? stop(&request, error) : start(&request, error);
    table_print(&request.lines);
    if (!done)
        return OUTCOME_FAILED;
    cli_context_warn_about(&context, context.namespace, true, false);
    warnings_print(&context.warnings, NULL);
    return OUTCOME_DONE;
}
