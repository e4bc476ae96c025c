/* Decides what becomes of a Machine that is deleting and has MCM's finalizer.
 *
 * With a class that MCM can use, that is MCM's business. Otherwise the Machine is an orphan, and gets a stand-in,
 * a release or a hold. */
#pragma once

#include "handlers/deletion/orphan_facts.h"

/* What the Machine and its class alone tell; a missing Secret can make more orphans. `class` is NULL when missing. */
bool orphan_is_evident(const Machine *machine, const MachineClass *class);

void orphan_decide(const OrphanFacts *facts, const Policy *policy, Plan *plan);

/* Whether a content is known from which it can get a stand-in. */
bool orphan_has_content(const OrphanFacts *facts);

/* If the grace period has not begun, it counts from `now`. */
gint64 orphan_grace_end(const Machine *machine, const Policy *policy, gint64 now);
