/* What has happened in one namespace: a ConfigMap with a line of JSON for each entry. docs/formats.md has the form. */
#pragma once

#include "handlers/objects/write.h"

#define JOURNAL_SELECTOR LABEL_RECORD "=" RECORD_JOURNAL
#define MAX_JOURNAL                                                                                                    \
    (256 * KIB) /* about 500 Machines. It is written whole, so it stays far below a ConfigMap's 1 MiB                  \
                 */

/* One Machine's end, or one action of ours. */
typedef struct {
    char *line;  /* a JSON object */
    char *uid;   /* of a Machine's end; NULL for an action */
    gint64 time; /* of the last thing that it tells */
    bool is_failure;
} JournalEntry;

JournalEntry *journal_entry_new(const cJSON *object);
void journal_entry_free(void *entry);

/* One of its members, or "". The caller frees it. */
char *journal_entry_text(const JournalEntry *entry, const char *key);

static inline GPtrArray *journal_entries_new(void) { return g_ptr_array_new_with_free_func(journal_entry_free); }

typedef struct {
    Object meta;
    bool has_newer_format;
    const char *machine_namespace; /* "" unless that fits its name */
    const char *lines;
} Journal;

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Journal, object_unref)

ObjectParser journal_parse;

/* The oldest first. `damaged` counts the lines that are no entries, which are left out. `journal` may be NULL. */
GPtrArray *journal_entries(const Journal *journal, guint *damaged);

char *journal_name(const char *namespace);

/* Creates or patches it. NULL when `stored`, which may be NULL, has just these entries. */
Write *journal_write(const Journal *stored, const Policy *policy, GPtrArray *entries);
