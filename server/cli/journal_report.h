/* The journal of the command's namespace, or those of all. */
#pragma once

#include "handlers/objects/journal.h"
#include "server/cli/context.h"

typedef struct {
    const char *namespace, *stored_in; /* they last as long as the context's instances */
    JournalEntry *entry;
} ReportEntry;

/* Of ReportEntry, the oldest first; NULL on failure. It warns of what is known to be missing. */
GPtrArray *journal_report_read(CliContext *context, GError **error);

bool report_entry_has(const ReportEntry *one, const char *key, const char *text);
cJSON *report_entry_json(const ReportEntry *one);
