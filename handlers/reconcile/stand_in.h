/* The class that we lend MCM, made from a snapshot. Orphans with the same fingerprint share one. */
#pragma once

#include "handlers/reconcile/orphan.h"

#define STAND_IN_SELECTOR LABEL_STAND_IN "=true"

/* The name of both the stand-in and its placeholder Secret. */
ShortText stand_in_name(const Machine *machine);

bool stand_in_is_named_by(const Machine *machine);
bool stand_in_can_be_made(const OrphanFacts *facts);

/* Plans the next step towards a repointed Machine with a whole stand-in; nothing when that is so
 * already, or cannot be. */
void stand_in_decide(const OrphanFacts *facts, Plan *plan);
