/* Holds that more than one decision reports. Those that return true have filled the plan, or asked for facts. */
#pragma once

#include "handlers/reconcile/orphan_facts.h"

bool hold_if_paused(const Machine *machine, Plan *plan);
bool hold_for_class_kind(const Machine *machine, Plan *plan);

/* The interlock. */
bool hold_for_mcm(const OrphanFacts *facts, const Policy *policy, Plan *plan);

/* Asks for `wanted`, which are facts from the target cluster. */
bool hold_for_target(const OrphanFacts *facts, FactSet wanted, Plan *plan);

/* Before a stand-in, or a record, is created. */
bool hold_for_namespace(const OrphanFacts *facts, Plan *plan);
bool hold_for_record_namespace(const OrphanFacts *facts, const Policy *policy, Plan *plan);

void hold_for_snapshot(const Snapshot *snapshot, Plan *plan);
