/* Joins lists of a journal's entries, and keeps them within a size. */
#pragma once

#include "handlers/objects/journal.h"

#include <string.h>

/* Adds copies of `more`, and sorts all by time. Adding an entry twice changes nothing, so a write whose reply was lost
 * can be repeated, and a new leader can add all that it has seen. */
void journal_merge(GPtrArray *entries, GPtrArray *more);

static inline size_t journal_entry_size(const JournalEntry *entry) { return strlen(entry->line) + 1; }

/* Drops what is older than `oldest`, and then the oldest entries until the rest fits; failures only when no other is
 * left. Returns the size of the rest. */
size_t journal_trim(GPtrArray *entries, gint64 oldest, size_t limit);
