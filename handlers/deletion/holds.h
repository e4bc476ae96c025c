/* Holds that more than one decision reports. Those that return true have filled the plan, or asked for facts. */
#pragma once

#include "handlers/deletion/orphan_facts.h"

/* Unless MCM is known to be alive. */
bool hold_for_mcm(const OrphanFacts *facts, const Policy *policy, Plan *plan);

/* Asks for `wanted`, which are facts from the target cluster. */
bool hold_for_target(const OrphanFacts *facts, const Fact *wanted, Plan *plan);

/* Before a stand-in, or a record, is created. */
bool hold_for_namespace(const OrphanFacts *facts, Plan *plan);
bool hold_for_record_namespace(const OrphanFacts *facts, const Policy *policy, Plan *plan);
