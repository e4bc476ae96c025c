/* What goes into a journal.
 *
 * MCM overwrites a Machine's phase and last error as soon as it works on the deletion, and a drain can take hours. So a
 * Machine gets an entry when its deletion begins, and further ones that are merged into that. */
#pragma once

#include "handlers/objects/journal.h"
#include "handlers/objects/machine.h"
#include "handlers/objects/machine_group.h"
#include "handlers/objects/node.h"
#include "handlers/reason.h"

/* Whether a change of one Machine adds to the story of its end. `now` is NULL when it has gone. */
bool journal_concerns(const Machine *old, const Machine *now);

/* All is borrowed, and NULL is "none, or not known". */
typedef struct {
    const Machine *old, *now;
    const MachineGroup *set, *deployment;
    const Node *node;
    gint64 others_in_set; /* that are not deleting, and are no replacement for it */
    bool has_newer_set, is_migrating;
    gint64 time;
} EndFacts;

JournalEntry *journal_entry_of_end(const EndFacts *facts);

/* What the `reason` of such an entry means, as a sentence. */
const char *journal_explain_end(const char *reason);

/* False for a step that only writes our own notes: stamps, other annotations, snapshots and histories. */
bool journal_takes_step(Reason reason);

typedef struct {
    const Object *about;
    const char *kind, *pool;
    Reason reason;
    const char *message;
    gint64 time;
} ActionFacts;

JournalEntry *journal_entry_of_action(const ActionFacts *facts);
