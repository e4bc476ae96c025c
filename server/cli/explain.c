/* `mcm-keeper explain MACHINE`: why it is in its state, what happens next, and when. */
#include "handlers/reconcile/ownership.h"
#include "server/cli/report.h"
#include "server/commands.h"

#include <stdio.h>

#define MAX_EVENTS 10

G_GNUC_PRINTF(3, 4) static void add_line(GPtrArray *table, const char *label, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    report_add_row(table, KEYS(label, text));
}

static const char *describe_node(const Diagnosis *diagnosis) {
    static const char *const cordons[] = {[CORDON_NONE] = "",
                                          [CORDON_MCM] = " (cordoned by MCM)",
                                          [CORDON_FOREIGN] = " (cordoned, not by MCM)",
                                          [CORDON_UNOWNED] = " (cordoned)"};
    if (diagnosis->node)
        return cordons[diagnosis->node->cordon];
    if (*diagnosis->machine->node_name)
        return " (not seen)";
    return *diagnosis->machine->disowned_node ? " (disowned: it may be another Machine's)" : "";
}

static void add_facts(GPtrArray *table, const Diagnosis *diagnosis) {
    const Machine *machine = diagnosis->machine;
    const char *preserve = report_preserve(diagnosis);
    add_line(table, "Name:", "%s", machine->meta.name);
    add_line(table, "Namespace:", "%s", machine->meta.namespace);
    add_line(table, "Phase:", "%s", machine->phase);
    add_line(table, "Age:", "%s", report_age(machine->meta.created_at).text);
    if (machine->meta.deleted_at)
        add_line(table, "Deleting for:", "%s", report_age(machine->meta.deleted_at).text);
    add_line(table, "Class:", "%s%s", machine->class_name, diagnosis->has_class ? "" : " (missing)");
    if (*machine->original_class)
        add_line(table, "Original class:", "%s", machine->original_class);
    add_line(table, "Node:", "%s%s", ownership_node_name(machine, diagnosis->node), describe_node(diagnosis));
    add_line(table, "Provider ID:", "%s", machine->provider_id);
    if (*preserve)
        add_line(table, "Preserve:", "%s", preserve);
    if (*machine->last_error)
        add_line(table, "MCM's error:", "%s", machine->last_error);
}

static void print_diagnosis(const Diagnosis *diagnosis, const Policy *policy) {
    const Plan *plan = &diagnosis->plan;
    g_autoptr(GPtrArray) table = report_table_new();
    add_facts(table, diagnosis);
    add_line(table, "State:", "%s", report_state(diagnosis));
    if (diagnosis->record)
        add_line(table, "Release:", "releasing for %s; leave the VM alone until the Machine is gone",
                 report_age(diagnosis->record->time).text);
    add_line(table, "Reason:", "%s%s", reason_name(plan->reason),
             reason_tone(plan->reason) == TONE_HOLD ? " (held)" : "");
    add_line(table, "Why:", "%s.",
             plan->message ? plan->message : "All is well: it has its class, and is neither preserved nor deleting");
    add_line(table, "Next:", "%s", plan->next ? plan->next : plan->write ? "That step is taken now." : "Nothing.");
    if (diagnosis->stamps.write)
        add_line(table, "Pending:", "%s.", diagnosis->stamps.message);
    if (policy->observe)
        add_line(table, "Mode:", "observe, so no step is taken");
    report_print_table(table);
}

static int by_creation(const void *a, const void *b) {
    const Object *left = *(const Object *const *)a, *right = *(const Object *const *)b;
    if (left->created_at != right->created_at)
        return left->created_at > right->created_at ? 1 : -1;
    return object_is_newer(left, right) - object_is_newer(right, left);
}

/* These show what only the running loop knows, such as a write that the API server refuses it. */
static void print_events(const Clusters *clusters, const Machine *machine) {
    g_autofree char *selector = g_strconcat("source=" KEEPER_NAME ",involvedObject.uid=", machine->meta.uid, NULL);
    g_autoptr(GPtrArray) events =
        kube_list(clusters->control,
                  QUERY(KIND_EVENT, machine->meta.namespace, .fields = selector, .parse = whole_object_parse), NULL);
    if (!events || !events->len)
        return;
    g_ptr_array_sort(events, by_creation);
    g_autoptr(GPtrArray) table = report_table_new();
    report_add_row(table, KEYS("AGE", "EVENT", "MESSAGE"));
    for (guint i = events->len > MAX_EVENTS ? events->len - MAX_EVENTS : 0; i < events->len; i++) {
        const WholeObject *event = events->pdata[i];
        g_autofree char *reason = json_string(json_get(json_trusted(event->json), "reason"));
        g_autofree char *message = json_string(json_get(json_trusted(event->json), "message"));
        ShortText age = report_age(event->meta.created_at);
        report_add_row(table, KEYS(age.text, reason, message));
    }
    putchar('\n');
    report_print_table(table);
}

static void print_record(const Record *record) {
    g_autoptr(GPtrArray) table = report_table_new();
    add_line(table, "Name:", "%s", record->machine);
    add_line(table, "Namespace:", "%s", record->machine_namespace);
    add_line(table, "Provider ID:", "%s", record->provider_id);
    if (*record->node_doubt)
        add_line(table, "Node:", "%s (left alone, because %s)", record->node, record->node_doubt);
    else
        add_line(table, "Node:", "%s", record->node);
    add_line(table, "State:", "released %s ago", report_age(record->time).text);
    add_line(table, "Why:", "MCM could not delete it: %s.", record->reason);
    add_line(table, "Next:", "Its VM may still be running. Delete that at the provider, then ConfigMap %s/%s.",
             record->meta.namespace, record->meta.name);
    report_print_table(table);
}

static bool explain_released(const Survey *survey, const Options *options, const char *namespace, GError **error) {
    const Record *latest = NULL;
    for (guint i = 0; i < survey->released->len; i++) {
        const Record *record = survey->released->pdata[i];
        if (g_str_equal(record->machine, options->machine) && (!latest || record->time > latest->time))
            latest = record;
    }
    if (!latest)
        return fail(error, "Machine \"%s\" not found in %s%s", options->machine,
                    *namespace ? "namespace " : "any namespace", namespace);
    g_autoptr(cJSON) json = report_record_json(latest);
    json_set_text(json, "released", "state");
    if (g_str_equal(options->output, "json"))
        report_print_json(json);
    else
        print_record(latest);
    return true;
}

bool explain_run(const Options *options, GError **error) {
    g_autoptr(Clusters) clusters = clusters_open(options, error);
    g_auto(Survey) survey = {0};
    if (!clusters || !survey_take(&survey, clusters, options, error))
        return false;
    if (survey.diagnoses->len == 0)
        return explain_released(&survey, options, clusters->policy.namespace, error);
    if (survey.diagnoses->len > 1)
        return fail(error, "%u namespaces have a Machine \"%s\"; choose one with -n", survey.diagnoses->len,
                    options->machine);
    const Diagnosis *diagnosis = survey.diagnoses->pdata[0];
    report_warn_about_target(&survey);
    if (g_str_equal(options->output, "json")) {
        g_autoptr(cJSON) json = report_machine_json(diagnosis);
        report_print_json(json);
    } else {
        print_diagnosis(diagnosis, &clusters->policy);
        print_events(clusters, diagnosis->machine);
    }
    return true;
}
