#include "server/cli/story.h"

#include "handlers/journal/entries.h"
#include "server/cli/output.h"

#include <stdio.h>

void story_clear(Story *story) { g_clear_pointer(&story->actions, g_ptr_array_unref); }

static bool is_about(const ReportEntry *one, const char *machine) {
    return report_entry_has(one, "name", machine) && (one->entry->uid || report_entry_has(one, "kind", "Machine"));
}

/* A reclaim has the name of the Machine whose VM it deletes, so its actions are a part of that one's story. */
bool story_find(Story *story, GPtrArray *entries, const char *machine, GError **error) {
    *story = (Story){.actions = g_ptr_array_new()};
    const char *namespace = NULL;
    gint64 namesake_went_at = 0;
    EACH (const ReportEntry, one, entries) {
        if (!is_about(one, machine))
            continue;
        if (namespace && !g_str_equal(namespace, one->namespace))
            return fail(error, "several namespaces have had a Machine \"%s\"; choose one with -n", machine);
        namespace = one->namespace;
        if (!one->entry->uid || (story->end && report_entry_has(one, "reason", "Reclaim")))
            continue;
        namesake_went_at = story->end ? story->end->entry->time : 0;
        story->end = one;
    }
    EACH (ReportEntry, one, entries)
        if (!one->entry->uid && is_about(one, machine) &&
            (one->entry->time > namesake_went_at || report_entry_has(one, "uid", story->end->entry->uid)))
            g_ptr_array_add(story->actions, one);
    return true;
}

static const ReportEntry *any_entry(const Story *story) { return story->end ? story->end : story->actions->pdata[0]; }

static char *explain_end(const Story *story) {
    if (!story->end)
        return g_strdup("The journal does not have its end.");
    g_autofree char *reason = journal_entry_text(story->end->entry, "reason");
    return g_strdup(journal_explain_end(reason));
}

static void add_texts(Table *table, const JournalEntry *entry, const char *const *labels_and_keys) {
    for (const char *const *pair = labels_and_keys; *pair; pair += 2) {
        g_autofree char *text = journal_entry_text(entry, pair[1]);
        if (*text)
            table_add(table, KEYS(pair[0], text));
    }
}

static void add_times(Table *table, const JournalEntry *entry) {
    for (const char *const *pair = KEYS("Created:", "created", "Deleted:", "deleted", "Gone:", "gone"); *pair;
         pair += 2) {
        gint64 time = time_from_json(json_get(json_trusted(entry->line), pair[1]));
        if (time)
            table_add_line(table, pair[0], "%s, %s ago", time_format(time).text, output_age(time).text);
    }
}

static void print_actions(const Story *story) {
    g_auto(Table) table = {0};
    table_add(&table, KEYS("TIME", "ACTION", "MESSAGE"));
    EACH (const ReportEntry, one, story->actions) {
        ShortText time = time_format(one->entry->time);
        g_autofree char *reason = journal_entry_text(one->entry, "reason");
        g_autofree char *message = journal_entry_text(one->entry, "message");
        table_add(&table, KEYS(time.text, reason, message));
    }
    putchar('\n');
    table_print(&table);
}

void story_print(const Story *story) {
    g_auto(Table) table = {0};
    g_autofree char *why = explain_end(story);
    add_texts(&table, any_entry(story)->entry, KEYS("Name:", "name"));
    table_add(&table, KEYS("Namespace:", any_entry(story)->namespace));
    table_add(&table, KEYS("State:", "gone"));
    add_texts(&table, any_entry(story)->entry,
              KEYS("Pool:", "pool", "Class:", "class", "Node:", "node", "Provider ID:", "providerID"));
    if (story->end) {
        add_times(&table, story->end->entry);
        add_texts(&table, story->end->entry,
                  KEYS("Last phase:", "phase", "Bad conditions:", "conditions", "Last error:", "error",
                       "In the deletion:", "deletionError", "Reason:", "reason"));
    }
    table_add(&table, KEYS("Why:", why));
    table_print(&table);
    if (story->actions->len)
        print_actions(story);
}

cJSON *story_json(const Story *story) {
    cJSON *object = story->end ? report_entry_json(story->end) : cJSON_CreateObject();
    g_autofree char *name = journal_entry_text(any_entry(story)->entry, "name"), *why = explain_end(story);
    output_set_text(object, "namespace", any_entry(story)->namespace);
    output_set_text(object, "name", name);
    output_set_text(object, "state", "gone");
    output_set_text(object, "message", why);
    cJSON *actions = cJSON_CreateArray();
    EACH (const ReportEntry, one, story->actions)
        cJSON_AddItemToArray(actions, report_entry_json(one));
    json_set(object, actions, "actions");
    return object;
}
