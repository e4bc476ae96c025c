/* Decisions about a MachineClass: its stamp and its snapshot. */
#pragma once

#include "handlers/objects/snapshot.h"
#include "handlers/reconcile/plan.h"

/* `highest_seen` is the highest wake_last_seen() among the class's Machines. */
void class_decide_stamp(const MachineClass *class, gint64 highest_seen, Plan *plan);

/* `snapshot` is the one under the class's fingerprint, or NULL. */
void class_decide_snapshot(const MachineClass *class, const Snapshot *snapshot, const Policy *policy, Plan *plan);
