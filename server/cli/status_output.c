#include "server/cli/status_output.h"

#include "handlers/machine/node_ownership.h"
#include "server/cli/record_output.h"
#include "server/cli/status_summary.h"

#include <stdio.h>
#include <string.h>

/* A deletion that is stuck goes first, since its VM costs money and holds up a rolling update. */
static int rank(const MachineStatus *one) {
    Reason reason = one->finding.plan.reason;
    if (reason_is_stuck(reason))
        return one->machine->meta.deleted_at ? 0 : 1;
    if (one->is_orphan)
        return 2;
    return reason_is_held(reason) ? 3 : 4;
}

static int worst_first(const void *a, const void *b) {
    const MachineStatus *left = *(const MachineStatus *const *)a, *right = *(const MachineStatus *const *)b;
    if (rank(left) != rank(right))
        return rank(left) - rank(right);
    return (left->finding.since > right->finding.since) - (left->finding.since < right->finding.since);
}

bool status_is_notable(const char *state) { return !g_strv_contains(KEYS("ok", "deleting"), state); }

static GPtrArray *status_notable(const Options *options, const StatusReport *report) {
    GPtrArray *notable = g_ptr_array_new();
    EACH (MachineStatus, one, report->machines)
        if (options->selected_reason || status_is_notable(machine_output_state(one)))
            g_ptr_array_add(notable, one);
    g_ptr_array_sort(notable, worst_first); /* stable, so equals stay in the order of their names */
    return notable;
}

void status_add_cells(Table *table, const CliContext *context, const char *const *cells) {
    table_add(table, cells + (*context->namespace != '\0'));
}

static const char *if_wide(const CliContext *context, const char *cell) {
    return output_is_wide(context->options) ? cell : NULL;
}

void status_add_header(Table *table, const CliContext *context) {
    if (context->options->no_headers)
        return;
    status_add_cells(table, context,
                     KEYS("NAMESPACE", "NAME", "STATE", "REASON", "FOR", "PHASE", "CLASS", "NODE", "AGE",
                          if_wide(context, "PROVIDERID"), "MESSAGE"));
}

void status_add_row(Table *table, const CliContext *context, const MachineStatus *one) {
    const Machine *machine = one->machine;
    const Plan *plan = &one->finding.plan;
    ShortText lasted = output_age(one->finding.since), age = output_age(machine->meta.created_at);
    status_add_cells(table, context,
                     KEYS(machine->meta.namespace, machine->meta.name, machine_output_state(one),
                          reason_name(plan->reason), lasted.text, machine->phase, machine->class_name,
                          ownership_node_name(machine, one->node), age.text, if_wide(context, machine->provider_id),
                          plan->message ? plan->message : ""));
}

static void print_records(const CliContext *context, const char *heading, GPtrArray *records) {
    if (!records->len)
        return;
    g_auto(Table) table = {0};
    status_add_cells(&table, context,
                     KEYS("NAMESPACE", "MACHINE", "PROVIDERID", "NODE", "CLASS", "TRIGGER", "AGE", "RECORD"));
    EACH (const Record, record, records) {
        ShortText age = output_age(record->time);
        status_add_cells(&table, context,
                         KEYS(record->machine_namespace, record->machine, record->provider_id, record->node,
                              record->class_name, record_trigger_name(record->trigger), age.text, record->meta.name));
    }
    printf("\n%s\n", heading);
    table_print(&table);
}

static void print_nodes(const CliContext *context, GPtrArray *nodes) {
    if (!nodes->len)
        return;
    g_auto(Table) table = {0};
    status_add_cells(&table, context,
                     KEYS("NAMESPACE", "NODE", "STATE", "REASON", "FOR", "ONCE ITS VM IS GONE, RUN IN THE TARGET"));
    EACH (const NodeFinding, one, nodes) {
        ShortText lasted = output_age(one->finding.since);
        status_add_cells(&table, context,
                         KEYS(one->namespace, one->name, "stuck", reason_name(one->finding.plan.reason), lasted.text,
                              one->finding.advice_count ? one->finding.advice[0].command : ""));
    }
    puts("\nNodes that have no Machine:");
    table_print(&table);
}

/* For a report in which no pool and no Machine needs attention. */
static void print_sentence(const CliContext *context, const StatusReport *report, bool is_settled) {
    const Options *options = context->options;
    const char *scope = cli_context_scope(context);
    const char *which = !options_select(options)                             ? ""
                        : options->selected_pool || options->selected_reason ? "of this selection "
                                                                             : "with these labels ";
    bool is_well = is_settled && !*which && !report->released->len && !report->releasing->len && !report->nodes->len &&
                   !context->warnings.has_warning;
    if (report->machines->len == 0)
        printf("There are no Machines %sin %s.\n", which, scope);
    else
        printf("%sNo Machine %sin %s is orphaned, stuck, preserved, paused or without a class (%u checked).\n",
               is_well ? "All is well. " : "", which, scope, report->machines->len);
    if (is_well && report->pools->len)
        printf("Each pool is at strength and up to date (%u checked).\n", report->pools->len);
}

static void print_rows(const CliContext *context, GPtrArray *notable, Table *table) {
    EACH (const MachineStatus, one, notable)
        status_add_row(table, context, one);
    table_print(table);
}

static void print_text(const CliContext *context, const StatusReport *report, GPtrArray *notable, Table *table) {
    g_autofree char *on_the_way = status_summary_on_the_way(report);
    bool has_summary = status_summary_print(context, report);
    if (on_the_way)
        output_paragraph(0, on_the_way);
    if (notable->len && (has_summary || on_the_way))
        putchar('\n');
    if (notable->len)
        status_add_header(table, context);
    else if (!has_summary)
        print_sentence(context, report, !on_the_way);
    print_rows(context, notable, table);
    print_nodes(context, report->nodes);
    print_records(context, "Releasing Machines; leave their VMs alone until they are gone:", report->releasing);
    print_records(context, "Machines that have gone, and whose VMs may still be running:", report->released);
}

static void add_records(cJSON *out, const char *key, GPtrArray *records) {
    cJSON *array = cJSON_AddArrayToObject(out, key);
    EACH (const Record, record, records)
        cJSON_AddItemToArray(array, record_output_json(record));
}

static void print_data(const CliContext *context, const StatusReport *report, GPtrArray *notable) {
    g_autoptr(cJSON) out = cJSON_CreateObject();
    status_summary_add_json(out, report);
    cJSON *machines = cJSON_AddArrayToObject(out, "machines");
    EACH (const MachineStatus, one, notable)
        cJSON_AddItemToArray(machines, machine_output_json(one));
    add_records(out, "records", report->released);
    add_records(out, "releasing", report->releasing);
    cJSON *nodes = cJSON_AddArrayToObject(out, "nodes");
    EACH (const NodeFinding, node, report->nodes)
        cJSON_AddItemToArray(nodes, machine_output_node_json(node));
    cli_context_print_data(context, out);
}

/* Each line is the arguments by which kubectl finds the Machine. */
static void print_names(const CliContext *context, GPtrArray *notable) {
    g_auto(Table) table = {0};
    EACH (const MachineStatus, one, notable) {
        const Object *machine = &one->machine->meta;
        g_autofree char *where = *context->namespace ? g_strdup("") : g_strconcat("-n ", machine->namespace, " ", NULL);
        g_autofree char *line = g_strconcat(where, "machine." MCM_GROUP "/", machine->name, NULL);
        table_add(&table, KEYS(line));
    }
    table_print(&table);
}

void status_print(const CliContext *context, const StatusReport *report, Table *table) {
    g_autoptr(GPtrArray) notable = status_notable(context->options, report);
    if (output_is_data(context->options))
        print_data(context, report, notable);
    else if (g_str_equal(context->options->output, "name"))
        print_names(context, notable);
    else if (context->options->no_headers)
        print_rows(context, notable, table);
    else
        print_text(context, report, notable, table);
}
