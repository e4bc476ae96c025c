#include "handlers/objects/journal.h"

#include "handlers/objects/stamp.h"

#include <string.h>

#define FORMAT 1
#define NAME_PREFIX "mcm-keeper-journal."
#define MAX_LINE (16 * KIB) /* several times the longest that we write */

static JournalEntry *read_entry(const char *line, size_t length) {
    Json root, type, uid, name, time, failure;
    if (length > MAX_LINE || !json_parse(line, length, NULL, &root, NULL))
        return NULL;
    json_pick(root, {"type", &type}, {"uid", &uid}, {"name", &name}, {"time", &time}, {"failure", &failure});
    gint64 instant = time_from_json(time);
    if (json_type(type) != JSON_STRING || json_type(name) != JSON_STRING || !instant)
        return NULL;
    return NEW(JournalEntry, g_strndup(root.start, root.length), json_is(type, "machine") ? json_string(uid) : NULL,
               instant, json_is_true(failure));
}

JournalEntry *journal_entry_new(const cJSON *object) {
    g_autofree char *line = cJSON_PrintUnformatted(object);
    return read_entry(line, strlen(line));
}

void journal_entry_free(void *data) {
    JournalEntry *entry = data;
    g_free(entry->line);
    g_free(entry->uid);
    g_free(entry);
}

char *journal_entry_text(const JournalEntry *entry, const char *key) {
    return json_string(json_get(json_trusted(entry->line), key));
}

void *journal_parse(Kind kind, Json object, G_GNUC_UNUSED const Policy *policy) {
    Json metadata_json, data, format, lines;
    json_pick(object, {"metadata", &metadata_json}, {"data", &data});
    json_pick(data, {"format", &format}, {"entries", &lines});
    Metadata metadata = metadata_read(metadata_json);
    Journal draft = {.has_newer_format = stamp_from_json(format) > FORMAT};
    g_autofree char *name = json_excerpt(metadata.name);
    ViewBuilder builder = view_begin(&draft.meta, sizeof draft, kind, &metadata);
    view_copy(&builder, &draft.machine_namespace,
              g_str_has_prefix(name, NAME_PREFIX) ? name + strlen(NAME_PREFIX) : "");
    view_text(&builder, &draft.lines, draft.has_newer_format ? JSON_NONE : lines);
    return view_finish(&builder);
}

GPtrArray *journal_entries(const Journal *journal, guint *damaged) {
    GPtrArray *entries = journal_entries_new();
    *damaged = 0;
    for (const char *line = journal ? journal->lines : ""; *(line += strspn(line, " \r\n"));) {
        size_t length = strcspn(line, "\n");
        JournalEntry *entry = read_entry(line, length);
        if (entry)
            g_ptr_array_add(entries, entry);
        else
            ++*damaged;
        line += length;
    }
    return entries;
}

char *journal_name(const char *namespace) { return g_strconcat(NAME_PREFIX, namespace, NULL); }

Write *journal_write(const Journal *stored, const Policy *policy, GPtrArray *entries) {
    g_autoptr(GString) lines = g_string_new(NULL);
    EACH (const JournalEntry, entry, entries)
        g_string_append_c(g_string_append(lines, entry->line), '\n');
    if (g_str_equal(lines->str, stored ? stored->lines : ""))
        return NULL;
    g_autofree char *name = journal_name(policy->namespace);
    Write *write = write_patch_or_create(stored ? &stored->meta : NULL, KIND_JOURNAL, policy->state_namespace, name);
    json_set_text(write->body, RECORD_JOURNAL, "metadata", "labels", LABEL_RECORD);
    json_set_text(write->body, policy->namespace, "metadata", "labels", LABEL_NAMESPACE);
    json_set_text(write->body, G_STRINGIFY(FORMAT), "data", "format");
    json_set_text(write->body, lines->str, "data", "entries");
    return write;
}
