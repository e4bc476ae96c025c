/* `mcm-keeper status`: the Machines that need attention and the release records, once or as they change. */
#include "server/cli/status_report.h"
#include "server/commands.h"
#include "server/log.h"

#define WATCH_INTERVAL (2 * SECOND) /* time alone can change a reason, and so can what is not watched */

/* In observe mode an orphan waits for good, although nothing holds it. The grace period is the only time in which its
 * VM can be saved. */
static bool needs_attention(const Survey *survey) {
    for (guint i = 0; i < survey->cases->len; i++) {
        const Case *one = survey->cases->pdata[i];
        Reason reason = one->finding.plan.reason;
        if (reason_is_held(reason) || reason == REASON_GRACE_PERIOD || (one->is_orphan && reason == REASON_OBSERVING))
            return true;
    }
    return survey->released->len || survey->nodes->len;
}

/* One line of --watch. Ages do not count as a change. */
typedef struct {
    char *namespace, *name, *state, *reason, *phase;
    const Case *one; /* during its survey; NULL for a Node or a record */
} Line;

static void line_free(void *data) {
    Line *line = data;
    char *strings[] = {line->namespace, line->name, line->state, line->reason, line->phase};
    for (size_t i = 0; i < G_N_ELEMENTS(strings); i++)
        g_free(strings[i]);
    g_free(line);
}

static void put_line(GTree *lines, const char *namespace, const char *name, const char *state, Reason reason,
                     const Case *one) {
    Line line = {g_strdup(namespace),
                 g_strdup(name),
                 g_strdup(state),
                 g_strdup(reason_name(reason)),
                 g_strdup(one ? one->machine->phase : ""),
                 one};
    g_tree_replace(lines, g_strconcat(namespace, "/", name, NULL), g_memdup2(&line, sizeof line));
}

static GTree *lines_of(const Scene *scene, const Survey *survey) {
    GTree *lines = g_tree_new_full(text_compare, NULL, g_free, line_free);
    for (guint i = 0; i < survey->released->len; i++) {
        const Record *record = survey->released->pdata[i];
        put_line(lines, record->machine_namespace, record->machine, "released", REASON_RELEASED, NULL);
    }
    for (guint i = 0; i < survey->nodes->len; i++) {
        g_autofree char *name =
            g_strconcat("node/", ((const NodeCase *)survey->nodes->pdata[i])->node->meta.name, NULL);
        put_line(lines, scene->namespace, name, "stuck", REASON_NODE_LEFT_BEHIND, NULL);
    }
    for (guint i = 0; i < survey->cases->len; i++) {
        const Case *one = survey->cases->pdata[i];
        put_line(lines, one->machine->meta.namespace, one->machine->meta.name, report_state(one),
                 one->finding.plan.reason, one);
    }
    return lines;
}

static bool is_notable(const Line *line) { return line && status_is_notable(line->state); }

static bool has_changed(const Line *old, const Line *now) {
    if (!is_notable(old) && !is_notable(now))
        return false;
    return !old || !now || !g_str_equal(old->state, now->state) || !g_str_equal(old->reason, now->reason) ||
           !g_str_equal(old->phase, now->phase);
}

/* Returns whether anything has changed. `table` may be NULL. */
static bool add_changes(Table *table, const Scene *scene, GTree *before, GTree *after) {
    bool changed = false;
    for (GTreeNode *at = g_tree_node_first(after); at; at = g_tree_node_next(at)) {
        const Line *now = g_tree_node_value(at);
        if (!has_changed(g_tree_lookup(before, g_tree_node_key(at)), now))
            continue;
        changed = true;
        if (table && now->one)
            status_add_row(table, scene, now->one);
        else if (table)
            status_add_cells(table, scene, KEYS(now->namespace, now->name, now->state, now->reason));
    }
    for (GTreeNode *at = g_tree_node_first(before); at; at = g_tree_node_next(at)) {
        const Line *old = g_tree_node_value(at);
        if (!is_notable(old) || g_tree_lookup(after, g_tree_node_key(at)))
            continue;
        changed = true;
        if (table)
            status_add_cells(table, scene, KEYS(old->namespace, old->name, "gone"));
    }
    return changed;
}

/* As a table, the rows that have changed. In the other forms, all of it again. */
static void print_changes(Table *table, const Scene *scene, const Survey *survey, GTree *before, GTree *after) {
    if (!add_changes(NULL, scene, before, after))
        return;
    if (!g_strv_contains(KEYS("text", "wide"), scene->options->output)) {
        status_print(scene, survey, table);
        return;
    }
    if (!table->widths[0])
        status_add_header(table, scene);
    add_changes(table, scene, before, after);
    table_print(table);
}

/* Ends when the output does. A survey that fails is told and tried again. */
static void watch(Scene *scene, Survey *survey, Table *table, GHashTable *told) {
    g_autoptr(GTree) lines = lines_of(scene, survey);
    while (fflush(stdout) == 0 && !ferror(stdout)) {
        g_usleep(WATCH_INTERVAL);
        survey_clear(survey);
        g_autoptr(GError) error = NULL;
        if (survey_take(survey, scene, &error)) {
            g_autoptr(GTree) before = g_steal_pointer(&lines);
            lines = lines_of(scene, survey);
            print_changes(table, scene, survey, before, lines);
        } else {
            remarks_add(&scene->remarks, REMARK_WARNING, NULL, "%s", error->message);
        }
        remarks_print(&scene->remarks, told);
    }
}

Outcome status_run(const Options *options, GError **error) {
    g_auto(Scene) scene = {0};
    g_auto(Survey) survey = {0};
    log_configure(LOG_WARN, false);
    if (!scene_open(&scene, options, error) || !survey_take(&survey, &scene, error))
        return OUTCOME_FAILED;
    g_auto(Table) table = {0};
    g_autoptr(GHashTable) told = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    status_print(&scene, &survey, &table);
    remarks_print(&scene.remarks, told);
    if (options->watch)
        watch(&scene, &survey, &table, told);
    return options->exit_code && needs_attention(&survey) ? OUTCOME_NEEDS_ATTENTION : OUTCOME_DONE;
}
