/* `mcm-keeper history CLASS`: who changed which fields, or one revision as a manifest. */
#include "server/cli/past.h"
#include "server/commands.h"

#define MAX_LISTED_FIELDS 4

/* NULL when either content is not to be had. */
static GArray *changes_of(const Past *past, guint index) {
    const char *before = index ? past->contents->pdata[index - 1] : NULL, *after = past->contents->pdata[index];
    return before && after ? changes_between(json_trusted(before), json_trusted(after)) : NULL;
}

static char *describe_author(const Revision *revision) {
    const char *manager = *revision->manager ? revision->manager : "<unknown>";
    if (revision->witness == WITNESS_SNAPSHOT)
        return g_strdup("<unknown>");
    if (revision->witness == WITNESS_MANAGED_FIELDS)
        return g_strconcat(manager, " (missed the webhook)", NULL);
    return *revision->manager ? g_strdup_printf("%s (%s)", revision->user, manager) : g_strdup(revision->user);
}

static char *list_fields(const Past *past, guint index, const GArray *changes) {
    if (!past->contents->pdata[index])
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

static void add_rows(Table *table, const Past *past, guint index, bool wide) {
    const Revision *revision = past_revision(past, index);
    g_autoptr(GArray) changes = changes_of(past, index);
    g_autofree char *number =
        g_strconcat(integer_format(revision->number).text, past_is_current(past, index) ? " (current)" : "", NULL);
    g_autofree char *author = describe_author(revision);
    g_autofree char *fields = list_fields(past, index, changes);
    ShortText time = time_format(revision->time), age = output_age(revision->time);
    if (!wide || !changes)
        table_add(table, KEYS(number, time.text, age.text, author, fields));
    for (guint i = 0; wide && changes && i < changes->len; i++) {
        const Change *change = &g_array_index(changes, Change, i);
        g_autofree char *before = past_show(change->before);
        g_autofree char *after = past_show(change->after);
        table_add(table, KEYS(number, time.text, age.text, author, change->path, before, after));
    }
}

static void print_table(const Past *past, bool wide) {
    g_auto(Table) table = {0};
    table_add(&table, KEYS("REVISION", "TIME", "AGE", "AUTHOR", "CHANGED", wide ? "FROM" : NULL, "TO"));
    for (guint i = 0; i < past->revisions->len; i++)
        add_rows(&table, past, i, wide);
    table_print(&table);
}

static cJSON *changes_json(const GArray *changes) {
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

static void print_data(const Past *past) {
    g_autoptr(cJSON) json = cJSON_CreateObject();
    output_set_text(json, "namespace", past->scene.namespace);
    output_set_text(json, "class", past->name);
    cJSON_AddBoolToObject(json, "exists", past->class != NULL);
    cJSON *list = cJSON_AddArrayToObject(json, "revisions");
    for (guint i = 0; i < past->revisions->len; i++) {
        cJSON *entry = revision_json(past_revision(past, i));
        cJSON_AddBoolToObject(entry, "current", past_is_current(past, i));
        cJSON_AddBoolToObject(entry, "hasContent", past->contents->pdata[i] != NULL);
        g_autoptr(GArray) changes = changes_of(past, i);
        if (changes)
            json_set(entry, changes_json(changes), "changes");
        cJSON_AddItemToArray(list, entry);
    }
    json_set(json, remarks_json(&past->scene.remarks), "remarks");
    output_print_data(past->scene.options, json);
}

/* cJSON's strings end at a NUL, so a class that has one is printed as it is stored. JSON is YAML too. */
static void print_manifest(const Past *past, Json content) {
    bool has_nul = json_mentions(content, "\\u0000");
    g_autoptr(cJSON) manifest = cJSON_CreateObject();
    JSON_EACH (member, content) {
        g_autofree char *key = json_string(member.key);
        cJSON_AddItemToObject(manifest, key, has_nul ? json_new_raw(member.value) : output_copy(member.value));
        if (!g_str_equal(key, "kind"))
            continue;
        json_set_text(manifest, past->name, "metadata", "name");
        json_set_text(manifest, past->scene.namespace, "metadata", "namespace");
    }
    Options form = {.output = has_nul || g_str_equal(past->scene.options->output, "json") ? "json" : "yaml"};
    output_print_data(&form, manifest);
}

static void remark_on_class(Past *past) {
    Remarks *remarks = &past->scene.remarks;
    if (!past->class)
        remarks_add(remarks, REMARK_NOTE, NULL, "the class is gone; --revision prints one that `kubectl apply` takes");
    else if (!past_is_current(past, past->revisions->len - 1))
        remarks_add(remarks, REMARK_WARNING, NULL, "the class has a content that the history does not have yet");
}

Outcome history_run(const Options *options, GError **error) {
    g_auto(Past) past = {0};
    guint index = 0;
    if (!past_read(&past, options, error) || (options->revision && !past_find(&past, options->revision, &index, error)))
        return OUTCOME_FAILED;
    if (options->revision) {
        print_manifest(&past, json_trusted(past.contents->pdata[index]));
        return OUTCOME_DONE;
    }
    remark_on_class(&past);
    if (output_is_data(options))
        print_data(&past);
    else
        print_table(&past, g_str_equal(options->output, "wide"));
    remarks_print(&past.scene.remarks, NULL);
    return OUTCOME_DONE;
}
