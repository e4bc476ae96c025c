/* `mcm-keeper history CLASS`: who changed which fields, or one revision as a manifest. */
#include "server/cli/class_history.h"
#include "server/cli/commands.h"

#define MAX_LISTED_FIELDS 4

/* NULL when either content is not to be had. */
static GArray *changes_of(const ClassHistory *history, guint index) {
    const char *before = index ? history->contents->pdata[index - 1] : NULL, *after = history->contents->pdata[index];
    return before && after ? changes_between(json_trusted(before), json_trusted(after)) : NULL;
}

static char *describe_author(const Revision *revision) {
    const char *manager = *revision->manager ? revision->manager : "<unknown>";
    if (revision->source == SOURCE_SNAPSHOT)
        return g_strdup("<unknown>");
    if (revision->source == SOURCE_MANAGED_FIELDS)
        return g_strconcat(manager, " (missed the webhook)", NULL);
    return *revision->manager ? g_strdup_printf("%s (%s)", revision->user, manager) : g_strdup(revision->user);
}

static char *list_fields(const ClassHistory *history, guint index, const GArray *changes) {
    if (!history->contents->pdata[index])
        return g_strdup("<its snapshot is lost>");
    if (!changes)
        return g_strdup(index ? "<unknown>" : "<oldest>");
    GString *list = g_string_new(NULL);
    for (guint i = 0; i < MIN(changes->len, MAX_LISTED_FIELDS); i++)
        g_string_append_printf(list, "%s%s", i ? ", " : "", g_array_index(changes, Change, i).path);
    if (changes->len > MAX_LISTED_FIELDS)
        g_string_append(list, ", and more");
    return g_string_free(list, FALSE);
}

static void add_rows(Table *table, const ClassHistory *history, guint index, bool wide) {
    const Revision *revision = class_history_revision(history, index);
    g_autoptr(GArray) changes = changes_of(history, index);
    g_autofree char *number = g_strconcat(integer_format(revision->number).text,
                                          class_history_is_current(history, index) ? " (current)" : "", NULL);
    g_autofree char *author = describe_author(revision);
    g_autofree char *fields = list_fields(history, index, changes);
    ShortText time = time_format(revision->time), age = output_age(revision->time);
    if (!wide || !changes)
        table_add(table, KEYS(number, time.text, age.text, author, fields));
    for (guint i = 0; wide && changes && i < changes->len; i++) {
        const Change *change = &g_array_index(changes, Change, i);
        g_autofree char *before = class_history_show(change->before);
        g_autofree char *after = class_history_show(change->after);
        table_add(table, KEYS(number, time.text, age.text, author, change->path, before, after));
    }
}

static void print_table(const ClassHistory *history, const Options *options) {
    bool wide = output_is_wide(options);
    g_auto(Table) table = {0};
    if (!options->no_headers)
        table_add(&table, KEYS("REVISION", "TIME", "AGE", "AUTHOR", "CHANGED", wide ? "FROM" : NULL, "TO"));
    for (guint i = 0; i < history->revisions->len; i++)
        add_rows(&table, history, i, wide);
    table_print(&table);
}

static void print_data(const ClassHistory *history) {
    g_autoptr(cJSON) json = cJSON_CreateObject();
    output_set_text(json, "namespace", history->context.namespace);
    output_set_text(json, "class", history->name);
    cJSON_AddBoolToObject(json, "exists", history->class != NULL);
    cJSON *list = cJSON_AddArrayToObject(json, "revisions");
    for (guint i = 0; i < history->revisions->len; i++) {
        cJSON *entry = revision_json(class_history_revision(history, i));
        cJSON_AddBoolToObject(entry, "current", class_history_is_current(history, i));
        cJSON_AddBoolToObject(entry, "hasContent", history->contents->pdata[i] != NULL);
        g_autoptr(GArray) changes = changes_of(history, i);
        if (changes)
            json_set(entry, class_history_changes_json(changes), "changes");
        cJSON_AddItemToArray(list, entry);
    }
    cli_context_print_data(&history->context, json);
}

/* cJSON's strings end at a NUL, so a class that has one is printed as it is stored. JSON is YAML too. */
static void print_manifest(const ClassHistory *history, Json content) {
    bool has_nul = json_mentions(content, "\\u0000");
    g_autoptr(cJSON) manifest = cJSON_CreateObject();
    JSON_EACH (member, content) {
        g_autofree char *key = json_string(member.key);
        cJSON_AddItemToObject(manifest, key, has_nul ? json_new_raw(member.value) : output_copy(member.value));
        if (!g_str_equal(key, "kind"))
            continue;
        json_set_text(manifest, history->name, "metadata", "name");
        json_set_text(manifest, history->context.namespace, "metadata", "namespace");
    }
    Options form = {.output = has_nul || g_str_equal(history->context.options->output, "json") ? "json" : "yaml"};
    output_print_data(&form, manifest);
}

static void warn_about_class(ClassHistory *history) {
    Warnings *warnings = &history->context.warnings;
    if (!history->class)
        warnings_add(warnings, LEVEL_NOTE, NULL, "the class is gone; --revision prints one that `kubectl apply` takes");
    else if (!class_history_is_current(history, history->revisions->len - 1))
        warnings_add(warnings, LEVEL_UNSEEN, NULL, "the class has a content that the history does not have yet");
}

Outcome history_run(const Options *options, GError **error) {
    g_auto(ClassHistory) history = {0};
    guint index = 0;
    if (!class_history_read(&history, options, error) ||
        (options->revision && !class_history_find(&history, options->revision, &index, error)))
        return OUTCOME_FAILED;
    if (options->revision) {
        print_manifest(&history, json_trusted(history.contents->pdata[index]));
        return OUTCOME_DONE;
    }
    warn_about_class(&history);
    if (output_is_data(options))
        print_data(&history);
    else
        print_table(&history, options);
    warnings_print(&history.context.warnings, NULL);
    return OUTCOME_DONE;
}
