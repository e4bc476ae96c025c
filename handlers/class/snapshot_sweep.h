/* Decides which snapshots may go. */
#pragma once

#include "handlers/objects/history.h"
#include "handlers/objects/snapshot.h"
#include "handlers/plan.h"

/* This bounds what a restless writer leaves. Of more that nothing refers to, the oldest last only as long as a restore
 * can take, in which any of them may turn out to be a Machine's. */
#define MAX_LOOSE_SNAPSHOTS 20
#define SURPLUS_RETENTION (6 * HOUR)

/* The snapshots that a shoot's objects refer to. */
typedef GHashTable References;
References *sweep_references_new(void);

/* `user` is a Machine, a MachineClass, a History or a Record. */
void sweep_note_user(References *references, const Object *user, const Policy *policy);
bool sweep_is_referred_to(References *references, const Snapshot *snapshot);

/* Those of `snapshots` that may go now, borrowed. `policy` is the shoot's, since shoots may share a state namespace.
 * `recheck_at` gets the time when the next may, or 0. */
GPtrArray *sweep_pick_snapshots(GPtrArray *snapshots, References *references, const Policy *policy, gint64 now,
                                gint64 *recheck_at);
