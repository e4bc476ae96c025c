/* Takes the steps for a reclaim's Machine, and closes the record when MCM has deleted the VM. */
#pragma once

#include "server/controllers/loop.h"

/* Every replica notes these, so that a new leader knows how a reclaim has ended. `now` is NULL for a loss. */
void reclaim_note_machine(Loop *loop, Shoot *shoot, const Machine *old, const Machine *now);

/* The rest is for the shoot's reconcile alone. */

bool reclaim_close_ended(Work *work, GError **error);

/* Until the Machine of that name has to wait, or is gone. */
bool reclaim_follow(Work *work, const char *name, GError **error);

/* Whether the loop may reclaim it unasked, going by the caches. `key` may be NULL. */
bool reclaim_is_ours(const Work *work, const Record *record, const char *key);

/* Whether, by live reads, the record is still there and no other Machine has its name or its VM. */
bool reclaim_confirm(Work *work, const Record *record, bool *is_confirmed, GError **error);

/* Notes on the record that its Machine could not be made. */
bool reclaim_note_refusal(Work *work, const Record *record, const char *why, GError **error);

/* Whether the last reclaim that has ended in the shoot has failed, or the record's has and none has ended since. */
bool reclaim_is_doubtful(Shoot *shoot, const Record *record);
