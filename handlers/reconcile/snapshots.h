/* Decides which snapshots are written and which may go. */
#pragma once

#include "handlers/objects/snapshot.h"
#include "handlers/reconcile/plan.h"

/* `snapshot` is the one under the class's fingerprint, or NULL. */
void snapshots_decide(const MachineClass *class, const Snapshot *snapshot, const Policy *policy, Plan *plan);

/* Whether it is ours to remove once nothing has its fingerprint. Instances may share a state namespace. */
bool snapshots_may_remove(const Snapshot *snapshot, const Policy *policy);

/* `user` is a Machine or a MachineClass. */
bool snapshots_is_used_by(const Snapshot *snapshot, const Object *user);
