/* The class that we lend MCM in place of one that is gone or unusable. Orphans with the same fingerprint share one. */
#pragma once

#include "handlers/reconcile/orphan_facts.h"

#define STAND_IN_SELECTOR LABEL_STAND_IN "=true"

bool stand_in_is_named_by(const Machine *machine);

/* The fingerprint that the Machine's stand-in has or would have; "" when there can be none. `class` may be NULL. */
const char *stand_in_fingerprint(const Machine *machine, const MachineClass *class);

/* The name of both that stand-in and its placeholder Secret. */
ShortText stand_in_name(const Machine *machine, const MachineClass *class);

/* Plans the next step towards a repointed Machine with a whole stand-in. The content and credentials exist. */
void stand_in_decide(const OrphanFacts *facts, const Policy *policy, Plan *plan);
