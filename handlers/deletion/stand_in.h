/* The class that we lend MCM in place of one that is gone or unusable. Orphans with the same fingerprint share one. */
#pragma once

#include "handlers/deletion/orphan_facts.h"

#define STAND_IN_SELECTOR LABEL_STAND_IN "=true"

/* Plans the next step towards a repointed Machine with a whole stand-in. The content and credentials exist. */
void stand_in_decide(const OrphanFacts *facts, const Policy *policy, Plan *plan);

/* Points the Machine at its own class again, since another Machine has come to use its VM. */
void stand_in_take_back(const OrphanFacts *facts, Plan *plan);
