/* Decisions about a MachineClass: its stamp, its snapshot, and how often we follow it. */
#pragma once

#include "handlers/objects/snapshot.h"
#include "handlers/plan.h"

/* `highest_seen` is the highest wake_last_seen() among the class's Machines. */
void class_decide_stamp(const MachineClass *class, gint64 highest_seen, gint64 now, Plan *plan);

/* `snapshot` is the one under the class's fingerprint, or NULL. */
void class_decide_snapshot(const MachineClass *class, const Snapshot *snapshot, const Policy *policy, Plan *plan);

/* A round follows one change of a class, and can cost a write for each of its Machines. The interval is also the
 * longest that a cure has to wait while some other writer does not rest. */
#define ROUNDS_AT_ONCE 20
#define ROUND_INTERVAL (30 * SECOND)

/* How long the next round has to wait. If that is 0, the round is counted. `next_allowed_at` starts at 0. */
gint64 class_pace(gint64 *next_allowed_at, gint64 now);

/* For a class whose stamp is frozen, or else one whose rounds have to wait. */
void class_explain_restless(const MachineClass *class, bool is_paced, Plan *plan);

/* For a snapshot that is not sound. */
void hold_for_snapshot(const Snapshot *snapshot, Plan *plan);
