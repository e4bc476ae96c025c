/* `mcm-keeper status`: the pools and Machines that need attention and the release records, once or as they change. */
#include "server/base/log.h"
#include "server/cli/commands.h"
#include "server/cli/pool_output.h"
#include "server/cli/status_output.h"

#define WATCH_INTERVAL (2 * SECOND) /* time alone can change a reason, and so can what is not watched */

/* In observe mode an orphan waits for good, although nothing holds it. The grace period is the only time in which its
 * VM can be saved. */
static bool needs_attention(const StatusReport *report) {
    EACH (const MachineStatus, one, report->machines) {
        Reason reason = one->finding.plan.reason;
        if (reason_is_held(reason) || reason == REASON_GRACE_PERIOD || (one->is_orphan && reason == REASON_OBSERVING))
            return true;
    }
    EACH (const Pool, pool, report->pools)
        if (pool->finding.plan.reason)
            return true;
    return report->released->len || report->nodes->len;
}

/* One row of --watch. Ages do not count as a change. */
typedef struct {
    char *namespace, *name, *state, *reason, *phase;
    const MachineStatus *one; /* while its report lasts; NULL for a pool, a Node or a record */
} WatchRow;

static void row_free(void *data) {
    WatchRow *row = data;
    char *strings[] = {row->namespace, row->name, row->state, row->reason, row->phase};
    for (size_t i = 0; i < G_N_ELEMENTS(strings); i++)
        g_free(strings[i]);
    g_free(row);
}

static void put_row(GTree *rows, const char *namespace, const char *name, const char *state, Reason reason,
                    const MachineStatus *one) {
    WatchRow row = {g_strdup(namespace),
                    g_strdup(name),
                    g_strdup(state),
                    g_strdup(reason_name(reason)),
                    g_strdup(one ? one->machine->phase : ""),
                    one};
    g_tree_replace(rows, g_strconcat(namespace, "/", name, NULL), g_memdup2(&row, sizeof row));
}

static GTree *rows_of(const StatusReport *report) {
    GTree *rows = g_tree_new_full(text_compare, NULL, g_free, row_free);
    EACH (const Record, record, report->released)
        put_row(rows, record->machine_namespace, record->machine, "released", REASON_RELEASED, NULL);
    EACH (const Pool, pool, report->pools) {
        g_autofree char *name = pool_output_name(pool);
        put_row(rows, pool->group->meta.namespace, name, pool_output_state(pool), pool->finding.plan.reason, NULL);
    }
    EACH (const NodeFinding, one, report->nodes) {
        g_autofree char *name = g_strconcat("node/", one->name, NULL);
        put_row(rows, one->namespace, name, "stuck", REASON_NODE_LEFT_BEHIND, NULL);
    }
    EACH (const MachineStatus, one, report->machines)
        put_row(rows, one->machine->meta.namespace, one->machine->meta.name, machine_output_state(one),
                one->finding.plan.reason, one);
    return rows;
}

static bool is_notable(const WatchRow *row) { return row && status_is_notable(row->state); }

static bool has_changed(const WatchRow *old, const WatchRow *now) {
    if (!is_notable(old) && !is_notable(now))
        return false;
    return !old || !now || !g_str_equal(old->state, now->state) || !g_str_equal(old->reason, now->reason) ||
           !g_str_equal(old->phase, now->phase);
}

/* Returns whether anything has changed. `table` may be NULL. */
static bool add_changes(Table *table, const CliContext *context, GTree *before, GTree *after) {
    bool changed = false;
    for (GTreeNode *at = g_tree_node_first(after); at; at = g_tree_node_next(at)) {
        const WatchRow *now = g_tree_node_value(at);
        if (!has_changed(g_tree_lookup(before, g_tree_node_key(at)), now))
            continue;
        changed = true;
        if (table && now->one)
            status_add_row(table, context, now->one);
        else if (table)
            status_add_cells(table, context, KEYS(now->namespace, now->name, now->state, now->reason));
    }
    for (GTreeNode *at = g_tree_node_first(before); at; at = g_tree_node_next(at)) {
        const WatchRow *old = g_tree_node_value(at);
        if (!is_notable(old) || g_tree_lookup(after, g_tree_node_key(at)))
            continue;
        changed = true;
        if (table)
            status_add_cells(table, context, KEYS(old->namespace, old->name, "gone"));
    }
    return changed;
}

/* It goes beside the table, so that the rows can be piped. */
static void print_count(GTree *rows, guint *told) {
    guint count = 0;
    for (GTreeNode *at = g_tree_node_first(rows); at; at = g_tree_node_next(at)) {
        const WatchRow *row = g_tree_node_value(at);
        count += row->one && is_notable(row);
    }
    fflush(stdout);
    if (count != *told)
        fprintf(stderr, "%u %s attention now.\n", count, count == 1 ? "Machine needs" : "Machines need");
    *told = count;
}

/* As a table, the rows that have changed. In the other forms, all of it again. */
static void print_changes(Table *table, const CliContext *context, const StatusReport *report, GTree *before,
                          GTree *after) {
    if (!add_changes(NULL, context, before, after))
        return;
    if (!g_strv_contains(KEYS("text", "wide"), context->options->output)) {
        status_print(context, report, table);
        return;
    }
    if (!table->widths[0])
        status_add_header(table, context);
    add_changes(table, context, before, after);
    table_print(table);
}

/* Ends when the output does. A report that fails is told and tried again. */
static void watch(CliContext *context, StatusReport *report, Table *table, GHashTable *told) {
    g_autoptr(GTree) rows = rows_of(report);
    for (guint count = 0; fflush(stdout) == 0 && !ferror(stdout);) {
        print_count(rows, &count);
        g_usleep(WATCH_INTERVAL);
        status_report_clear(report);
        g_autoptr(GError) error = NULL;
        if (status_report_gather(report, context, &error)) {
            g_autoptr(GTree) before = g_steal_pointer(&rows);
            rows = rows_of(report);
            print_changes(table, context, report, before, rows);
        } else {
            warnings_add(&context->warnings, LEVEL_UNSEEN, NULL, "%s", error->message);
        }
        warnings_print(&context->warnings, told);
    }
}

Outcome status_run(const Options *options, GError **error) {
    g_auto(CliContext) context = {0};
    g_auto(StatusReport) report = {0};
    log_configure(LOG_WARN, false);
    if (!cli_context_open(&context, options, error) || !status_report_gather(&report, &context, error))
        return OUTCOME_FAILED;
    g_auto(Table) table = {0};
    g_autoptr(GHashTable) told = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    status_print(&context, &report, &table);
    warnings_print(&context.warnings, told);
    if (options->watch)
        watch(&context, &report, &table, told);
    if (options->exit_code && (needs_attention(&report) || context.warnings.has_fault))
        return OUTCOME_NEEDS_ATTENTION;
    return options->exit_code && context.warnings.has_warning ? OUTCOME_CANNOT_TELL : OUTCOME_DONE;
}
