/* Holds that more than one decision, or both the loop and `explain`, report. */
#pragma once

#include "handlers/objects/snapshot.h"
#include "handlers/reconcile/plan.h"

bool hold_if_paused(const Machine *machine, Plan *plan);

void hold_for_snapshot(const Snapshot *snapshot, Plan *plan);
