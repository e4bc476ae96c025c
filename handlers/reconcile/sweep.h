/* Decides which snapshots, stand-ins and placeholders may go. */
#pragma once

#include "handlers/objects/snapshot.h"
#include "handlers/reconcile/plan.h"

/* Whether it is ours to remove once nothing has its fingerprint. Instances may share a state namespace. */
bool sweep_may_remove_snapshot(const Snapshot *snapshot, const Policy *policy);

/* `user` is a Machine or a MachineClass. */
bool sweep_snapshot_is_used_by(const Snapshot *snapshot, const Object *user);

/* Whether `machine` uses a stand-in or a placeholder, or may be about to. `class` is its own, or NULL. */
bool sweep_stand_in_is_wanted_by(const Machine *machine, const MachineClass *class, const Object *lent);
bool sweep_placeholder_is_used_by(const MachineClass *class, const Object *placeholder);

/* Plans the next step in removing a stand-in or a placeholder that nobody wants. */
void sweep_decide_removal(const Object *object, Plan *plan);
