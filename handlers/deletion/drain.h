/* A release's drain of a Node that is proven to be the Machine's: cordon, evictions, and the wait for its volumes. */
#pragma once

#include "handlers/deletion/orphan_facts.h"

#define DETACH_TIMEOUT (2 * MINUTE) /* MCM's */

/* False, with the plan as it was, once the Node may go. */
bool drain_decide(const OrphanFacts *facts, Plan *plan);

/* Makes a patch of a Machine stop the drain's clock. */
void drain_patch_reset(cJSON *patch);
void drain_reset(const Machine *machine, const char *cause, Plan *plan);

/* For a wake that ends a wait. MCM counts its own drain from the deletion, and would skip it after a long wait. */
void drain_patch_full_timeout(cJSON *patch, const Machine *machine, gint64 now);
