/* What the journal tells of one Machine that has gone. */
#pragma once

#include "server/cli/journal_report.h"

/* It borrows from the report's entries. */
typedef struct {
    const ReportEntry *end; /* NULL when only actions are left */
    GPtrArray *actions;     /* of ReportEntry, the oldest first */
} Story;

/* Of the last Machine of that name. It fails if several namespaces have had one. `entries` may be NULL. */
bool story_find(Story *story, GPtrArray *entries, const char *machine, GError **error);
void story_clear(Story *story);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Story, story_clear)

static inline bool story_is_empty(const Story *story) { return !story->end && !story->actions->len; }

void story_print(const Story *story);
cJSON *story_json(const Story *story);
