/* `mcm-keeper explain`: why a Machine or a pool is in its state, what happens next, and what to run; or why
 * a Machine has gone. */
#include "handlers/machine/node_ownership.h"
#include "server/base/steady_time.h"
#include "server/cli/commands.h"
#include "server/cli/node_lookup.h"
#include "server/cli/pool_output.h"
#include "server/cli/record_output.h"

#define MAX_EVENTS 10

static const char *describe_node(const MachineStatus *one) {
    static const char *const cordons[] = {[CORDON_NONE] = "",
                                          [CORDON_MCM] = " (cordoned by MCM)",
                                          [CORDON_FOREIGN] = " (cordoned, not by MCM)",
                                          [CORDON_UNOWNED] = " (cordoned)"};
    if (one->node)
        return cordons[one->node->cordon];
    if (*one->machine->node_name)
        return " (not seen)";
    return *one->machine->disowned_node ? " (disowned: it may be another Machine's)" : "";
}

static void add_facts(Table *table, const MachineStatus *one) {
    const Machine *machine = one->machine;
    table_add_line(table, "Name:", "%s", machine->meta.name);
    table_add_line(table, "Namespace:", "%s", machine->meta.namespace);
    table_add_line(table, "Phase:", "%s", machine->phase);
    table_add_line(table, "Age:", "%s", output_age(machine->meta.created_at).text);
    if (machine->meta.deleted_at)
        table_add_line(table, "Deleting for:", "%s", output_age(machine->meta.deleted_at).text);
    table_add_line(table, "Class:", "%s%s", machine->class_name, one->lacks_class ? " (missing)" : "");
    if (*machine->original_class)
        table_add_line(table, "Original class:", "%s", machine->original_class);
    table_add_line(table, "Node:", "%s%s", ownership_node_name(machine, one->node), describe_node(one));
    table_add_line(table, "Provider ID:", "%s", machine->provider_id);
    if (*machine_output_preserve(one))
        table_add_line(table, "Preserve:", "%s, held by the %s", machine_output_preserve(one),
                       machine_output_preserve_holder(one));
}

static bool quotes_error(const MachineStatus *one, const Finding *finding) {
    Reason reason = finding->plan.reason;
    return *one->machine->last_error &&
           (reason == REASON_CREATION_FAILING || reason == REASON_DELETION_FAILING || reason == REASON_DRAIN_FAILING);
}

static void add_controllers(Table *table, const MachineStatus *one) {
    static const char *const keepers[] = {[KEEPER_ENFORCES] = "alive",
                                          [KEEPER_OBSERVES] = "only observes, so no step is taken",
                                          [KEEPER_IS_DOWN] = "down",
                                          [KEEPER_NOT_FOUND] = "not found"};
    Json operation = json_trusted(one->machine->last_operation);
    g_autofree char *type = json_excerpt(json_get(operation, "type"));
    g_autofree char *state = json_excerpt(json_get(operation, "state"));
    g_autofree char *description = json_excerpt(json_get(operation, "description"));
    g_autofree char *age =
        one->machine->task_at ? g_strconcat(" ", output_age(one->machine->task_at).text, " ago", NULL) : g_strdup("");
    if (*type || *description)
        table_add_line(table, "Last operation:", "%s %s%s: %s", type, state, age,
                       quotes_error(one, &one->finding) || quotes_error(one, &one->besides) ? "see below"
                                                                                            : description);
    table_add(table, KEYS("MCM:", machine_output_mcm(one)));
    table_add(table, KEYS("mcm-keeper:", keepers[instance_state(one->instance)]));
}

static void print_machine(const MachineStatus *one, bool is_certain) {
    const Plan *plan = &one->finding.plan;
    g_auto(Table) table = {0};
    add_facts(&table, one);
    add_controllers(&table, one);
    table_add_line(&table, "State:", "%s%s%s", machine_output_state(one), one->finding.since ? " for " : "",
                   one->finding.since ? output_age(one->finding.since).text : "");
    if (one->machine->is_reclaim)
        table_add_line(&table, "Reclaim:", "this Machine was made only so that MCM deletes the VM of a record");
    if (one->record)
        table_add_line(&table, "Release:", "releasing for %s; leave the VM alone until the Machine is gone",
                       output_age(one->record->time).text);
    table_add_line(&table, "Reason:", "%s%s", reason_name(plan->reason),
                   reason_is_held(plan->reason) ? " (it does not end by itself)" : "");
    if (plan->message)
        table_add_line(&table, "Why:", "%s.", plan->message);
    else if (one->node && one->node->broken_since)
        table_add_line(&table, "Why:", "Its Node is not healthy, and MCM's timeout for that has not passed.");
    else if (diagnosis_needs_mcm(one->machine, steady_time_now()))
        table_add_line(&table, "Why:", "The Machine is not Running, and MCM's timeout for that has not passed.");
    else
        table_add_line(&table, "Why:", "%s: it has its class, and is neither preserved nor deleting.",
                       is_certain ? "All is well" : "No fault of its own is known");
    table_add_line(&table, "Next:", "%s",
                   plan->next         ? plan->next
                   : one->step_is_due ? "mcm-keeper takes that step shortly, and you need do nothing."
                                      : "Nothing.");
    if (one->finding.deadline > steady_time_now())
        table_add_line(&table, "Deadline:", "in %s", duration_format(one->finding.deadline - steady_time_now()).text);
    machine_output_add_advice(&table, &one->finding);
    if (one->besides.plan.reason != REASON_SETTLED) {
        table_add_line(&table, "Besides:", "%s: %s.", reason_name(one->besides.plan.reason), one->besides.plan.message);
        machine_output_add_advice(&table, &one->besides);
    }
    if (one->stamps.write)
        table_add_line(&table, "Pending:", "%s.", one->stamps.message);
    table_print(&table);
}

static int by_creation(const void *a, const void *b) {
    const Object *left = *(const Object *const *)a, *right = *(const Object *const *)b;
    if (left->created_at != right->created_at)
        return left->created_at > right->created_at ? 1 : -1;
    return object_is_newer(left, right) - object_is_newer(right, left);
}

/* These show what only the running loop knows, such as a write that the API server refuses it. The present
 * finding has been shown already. */
static void print_events(CliContext *context, const Machine *machine) {
    g_autofree char *selector = g_strconcat("source=" KEEPER_NAME ",involvedObject.uid=", machine->meta.uid, NULL);
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) events =
        kube_list(context->clusters->control,
                  QUERY(KIND_EVENT, machine->meta.namespace, .labels = LABEL_RECORD "!=" RECORD_FINDING,
                        .fields = selector, .parse = whole_object_parse),
                  &error);
    if (!events)
        warnings_add_unreadable(&context->warnings, "Events", error);
    if (!events || !events->len)
        return;
    g_ptr_array_sort(events, by_creation);
    g_auto(Table) table = {0};
    table_add(&table, KEYS("AGE", "EVENT", "MESSAGE"));
    for (guint i = events->len > MAX_EVENTS ? events->len - MAX_EVENTS : 0; i < events->len; i++) {
        const WholeObject *event = events->pdata[i];
        g_autofree char *reason = json_string(json_get(json_trusted(event->json), "reason"));
        g_autofree char *message = json_string(json_get(json_trusted(event->json), "message"));
        ShortText age = output_age(event->meta.created_at);
        table_add(&table, KEYS(age.text, reason, message));
    }
    putchar('\n');
    table_print(&table);
}

static bool has_record(const StatusReport *report, const char *name) {
    EACH (const Record, record, report->released)
        if (g_str_equal(record->machine, name))
            return true;
    return false;
}

static bool explain_gone(CliContext *context, const StatusReport *report, GError **error) {
    const char *name = context->options->machine;
    g_autoptr(GError) unread = NULL;
    g_autoptr(GPtrArray) entries = journal_report_read(context, &unread);
    g_auto(Story) story = {0};
    if (unread)
        warnings_add_unreadable(&context->warnings, "the journal's entries", unread);
    if (!story_find(&story, entries, name, error))
        return false;
    if (has_record(report, name))
        return record_output_explain(context, &story, error);
    if (story_is_empty(&story))
        return fail(error, "Machine \"%s\" not found in %s%s", name, cli_context_scope(context),
                    entries ? ", nor in the journal. For a Node, say node/NAME" : "");
    if (!output_is_data(context->options)) {
        story_print(&story);
        return true;
    }
    g_autoptr(cJSON) json = story_json(&story);
    cli_context_print_data(context, json);
    return true;
}

static bool explain(CliContext *context, const StatusReport *report, GError **error) {
    const Options *options = context->options;
    if (options->pool)
        return pool_output_explain(context, report, error);
    if (report->machines->len == 0)
        return explain_gone(context, report, error);
    if (report->machines->len > 1)
        return fail(error, "%u namespaces have a Machine \"%s\"; choose one with -n", report->machines->len,
                    options->machine);
    const MachineStatus *one = report->machines->pdata[0];
    if (output_is_data(options)) {
        g_autoptr(cJSON) json = machine_output_json(one);
        cli_context_print_data(context, json);
    } else {
        print_machine(one, !context->warnings.has_warning);
        print_events(context, one->machine);
    }
    return true;
}

Outcome explain_run(const Options *options, GError **error) {
    Options named = *options;
    g_auto(FoundMachine) found = {0};
    g_auto(CliContext) context = {0};
    g_auto(StatusReport) report = {0};
    if (!cli_context_open(&context, &named, error) ||
        (options->node && !node_lookup_machine(&context, options->node, &found, error)))
        return OUTCOME_FAILED;
    if (options->node) { /* with -A, the Machine's name may be in other namespaces too */
        named.machine = found.name;
        context.namespace = found.namespace;
    }
    if (found.stored_in && !*context.clusters->policy.namespace) /* no instance may be left to say where that is */
        context.clusters->policy.state_namespace = found.stored_in;
    if (!status_report_gather(&report, &context, error))
        return OUTCOME_FAILED;
    bool explained = explain(&context, &report, error);
    if (explained || context.warnings.has_warning)
        warnings_print(&context.warnings, NULL);
    return explained ? OUTCOME_DONE : OUTCOME_FAILED;
}
