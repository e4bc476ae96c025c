/* Reads, live, all that the decision about an orphan needs. The loop and `explain` share it. */
#pragma once

#include "handlers/reconcile/orphan.h"
#include "server/clusters.h"

/* The caller has set the facts about MCM, and `recorded` if the record went to the log. `policy` may differ
 * from the clusters' in its state namespace. Afterwards facts->machine is NULL if the Machine is gone. */
bool orphan_facts_gather(const Clusters *clusters, const Policy *policy, const Object *machine, OrphanFacts *facts,
                         GError **error);

/* The rest, when orphan_is_due_for_release(). */
bool orphan_facts_gather_release(const Clusters *clusters, const Policy *policy, OrphanFacts *facts, GError **error);
