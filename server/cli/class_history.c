#include "server/cli/class_history.h"

#include "handlers/class/revisions.h"
#include "handlers/objects/changes.h"
#include "handlers/objects/snapshot.h"
#include "server/cli/output.h"

#define MAX_SHOWN_VALUE 200

void class_history_clear(ClassHistory *history) {
    object_unref(history->class);
    g_clear_pointer(&history->revisions, g_array_unref);
    g_clear_pointer(&history->contents, g_ptr_array_unref);
    cli_context_clear(&history->context);
}

const Revision *class_history_revision(const ClassHistory *history, guint index) {
    return &g_array_index(history->revisions, Revision, index);
}

static bool read_revisions(ClassHistory *history, const char *state_namespace, GError **error) {
    CliContext *context = &history->context;
    g_autofree char *selector = history_selector(machine_class_key(context->namespace, history->name).text);
    g_autoptr(GPtrArray) histories =
        kube_list(context->clusters->control,
                  QUERY(KIND_HISTORY, state_namespace, .labels = selector, .parse = history_parse_fully), error);
    if (!histories)
        return false;
    EACH (const History, stored, histories)
        if (stored->has_newer_format)
            return fail(error, "the history of MachineClass %s has a newer format than this version reads",
                        history->name);
    history->revisions = revisions_merge(histories);
    if (history->revisions->len)
        return true;
    if (!history->class)
        return cli_context_check_namespace(context, error) &&
               fail(error, "MachineClass \"%s\" not found in namespace %s, and no history of it", history->name,
                    context->namespace);
    return fail(error, "MachineClass %s has no history in namespace %s; %s", history->name, state_namespace,
                history->class->stand_in ? "it is a stand-in" : "one is kept only while mcm-keeper runs and enforces");
}

static bool read_contents(ClassHistory *history, const char *state_namespace, GError **error) {
    history->contents = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < history->revisions->len; i++) {
        g_autofree char *name =
            snapshot_name(history->context.namespace, class_history_revision(history, i)->fingerprint.hex);
        g_autoptr(Snapshot) snapshot = NULL;
        if (!kube_get(history->context.clusters->control,
                      QUERY(KIND_SNAPSHOT, state_namespace, name, .parse = snapshot_parse_fully), &snapshot, error))
            return false;
        g_ptr_array_add(history->contents,
                        snapshot && snapshot->state == SNAPSHOT_SOUND ? g_strdup(snapshot->content) : NULL);
    }
    return true;
}

bool class_history_read(ClassHistory *history, const Options *options, GError **error) {
    CliContext *context = &history->context;
    history->name = options->class_name;
    if (!cli_context_open(context, options, error) || !cli_context_find_instances(context, error))
        return false;
    if (!kube_get(context->clusters->control, QUERY(KIND_MACHINE_CLASS, context->namespace, history->name),
                  &history->class, error))
        return false;
    const char *state_namespace = cli_context_instance(context, context->namespace)->policy.state_namespace;
    return read_revisions(history, state_namespace, error) && read_contents(history, state_namespace, error);
}

bool class_history_find(const ClassHistory *history, gint64 number, guint *index, GError **error) {
    for (*index = 0; *index < history->revisions->len; ++*index)
        if (class_history_revision(history, *index)->number == number)
            return history->contents->pdata[*index] ||
                   fail(error, "the snapshot of revision %s is lost or corrupt", integer_format(number).text);
    return fail(error, "MachineClass %s has no revision %s; its history has %s to %s", history->name,
                integer_format(number).text, integer_format(class_history_revision(history, 0)->number).text,
                integer_format(revisions_last(history->revisions)->number).text);
}

bool class_history_is_current(const ClassHistory *history, guint index) {
    return history->class && index == history->revisions->len - 1 &&
           g_str_equal(class_history_revision(history, index)->fingerprint.hex, history->class->fingerprint.hex);
}

char *class_history_show(Json value) {
    g_autofree char *text =
        value.start ? g_strndup(value.start, MIN(value.length, 2 * (size_t)MAX_SHOWN_VALUE)) : g_strdup("<none>");
    return text_printable(text, MAX_SHOWN_VALUE);
}

cJSON *class_history_changes_json(const GArray *changes) {
    cJSON *list = cJSON_CreateArray();
    for (guint i = 0; i < changes->len; i++) {
        const Change *change = &g_array_index(changes, Change, i);
        cJSON *entry = cJSON_CreateObject();
        output_set_text(entry, "field", change->path);
        if (change->before.start)
            json_set(entry, output_copy(change->before), "from");
        if (change->after.start)
            json_set(entry, output_copy(change->after), "to");
        cJSON_AddItemToArray(list, entry);
    }
    return list;
}

void class_history_print_changes(GArray *changes, const char *before_heading, const char *after_heading) {
    g_auto(Table) table = {0};
    table_add(&table, KEYS("FIELD", before_heading, after_heading));
    for (guint i = 0; i < changes->len; i++) {
        const Change *change = &g_array_index(changes, Change, i);
        g_autofree char *before = class_history_show(change->before), *after = class_history_show(change->after);
        table_add(&table, KEYS(change->path, before, after));
    }
    table_print(&table);
    if (changes->len == MAX_CHANGES)
        puts("More fields may differ.");
}
