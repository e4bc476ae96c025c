/* `mcm-keeper log`: the Machines that have gone, and what mcm-keeper has done. */
#include "handlers/journal/entries.h"
#include "server/base/steady_time.h"
#include "server/cli/commands.h"
#include "server/cli/journal_report.h"
#include "server/cli/status_output.h"

static bool is_selected(const Options *options, const ReportEntry *one) {
    return (!options->since || one->entry->time >= steady_time_now() - options->since) &&
           (!options->selected_pool || report_entry_has(one, "pool", options->selected_pool));
}

/* MCM's error about an unhealthy Machine is a dump of all its conditions, so the bad ones come first. */
static char *describe_end(const JournalEntry *entry, const char *reason) {
    g_autofree char *conditions = journal_entry_text(entry, "conditions"), *error = journal_entry_text(entry, "error");
    g_autofree char *gone = journal_entry_text(entry, "gone");
    const char *detail = *conditions ? conditions : *error ? error : journal_explain_end(reason);
    return g_strconcat(*gone ? "Gone. " : "Its deletion began. ", detail, NULL);
}

/* As `kubectl get -o name` would, but a Machine has its name alone. */
static char *describe_object(const JournalEntry *entry) {
    g_autofree char *name = journal_entry_text(entry, "name"), *kind = journal_entry_text(entry, "kind");
    if (!*kind || g_str_equal(kind, "Machine"))
        return g_steal_pointer(&name);
    g_autofree char *lower = g_ascii_strdown(kind, -1);
    return g_strconcat(lower, "/", name, NULL);
}

static void add_row(Table *table, const CliContext *context, const ReportEntry *one) {
    const JournalEntry *entry = one->entry;
    ShortText time = time_format(entry->time);
    g_autofree char *object = describe_object(entry), *pool = journal_entry_text(entry, "pool");
    g_autofree char *reason = journal_entry_text(entry, "reason"), *node = journal_entry_text(entry, "node");
    g_autofree char *vm = journal_entry_text(entry, "providerID");
    g_autofree char *message = entry->uid ? describe_end(entry, reason) : journal_entry_text(entry, "message");
    if (output_is_wide(context->options))
        status_add_cells(table, context, KEYS(one->namespace, time.text, object, pool, reason, node, vm, message));
    else
        status_add_cells(table, context, KEYS(one->namespace, time.text, object, pool, reason, message));
}

static void print_table(const CliContext *context, GPtrArray *entries) {
    g_auto(Table) table = {0};
    bool is_wide = output_is_wide(context->options);
    if (!context->options->no_headers)
        status_add_cells(&table, context,
                         is_wide ? KEYS("NAMESPACE", "TIME", "NAME", "POOL", "REASON", "NODE", "PROVIDERID", "MESSAGE")
                                 : KEYS("NAMESPACE", "TIME", "NAME", "POOL", "REASON", "MESSAGE"));
    EACH (const ReportEntry, one, entries)
        add_row(&table, context, one);
    table_print(&table);
}

static void print_data(const CliContext *context, GPtrArray *entries) {
    g_autoptr(cJSON) out = cJSON_CreateObject();
    cJSON *list = cJSON_AddArrayToObject(out, "entries");
    EACH (const ReportEntry, one, entries)
        cJSON_AddItemToArray(list, report_entry_json(one));
    cli_context_print_data(context, out);
}

static void warn_about_instance(CliContext *context) {
    cli_context_expect(context, context->namespace, false);
    cli_context_wait(context);
    KeeperState state = instance_state(cli_context_instance(context, context->namespace));
    if (state != KEEPER_ENFORCES)
        warnings_add(&context->warnings, LEVEL_NOTE, NULL, "%s, so nothing is added to the journal",
                     state == KEEPER_OBSERVES  ? "mcm-keeper does not enforce here"
                     : state == KEEPER_IS_DOWN ? "no replica of mcm-keeper is alive"
                                               : "no mcm-keeper was found");
}

Outcome log_run(const Options *options, GError **error) {
    g_auto(CliContext) context = {0};
    if (!cli_context_open(&context, options, error) || !cli_context_find_instances(&context, error))
        return OUTCOME_FAILED;
    if (*context.namespace)
        warn_about_instance(&context);
    g_autoptr(GPtrArray) all = journal_report_read(&context, error);
    if (!all || (!all->len && !cli_context_check_namespace(&context, error)))
        return OUTCOME_FAILED;
    g_autoptr(GPtrArray) entries = g_ptr_array_new();
    EACH (ReportEntry, one, all)
        if (is_selected(options, one))
            g_ptr_array_add(entries, one);
    if (output_is_data(options))
        print_data(&context, entries);
    else if (entries->len)
        print_table(&context, entries);
    else if (!options->no_headers)
        printf("The journal has no %s for %s.\n", all->len ? "such entry" : "entry", cli_context_scope(&context));
    warnings_print(&context.warnings, NULL);
    return OUTCOME_DONE;
}
