/* The last resort: record the VM, drain and delete the Node, and let the Machine go. */
#pragma once

#include "handlers/reconcile/orphan.h"

/* Why MCM cannot finish the deletion, as a clause. */
const char *release_cause(const OrphanFacts *facts);

/* NULL when the Node is provably this Machine's; otherwise why it is not, as a clause. */
const char *release_node_doubt(const OrphanFacts *facts);

void release_decide(const OrphanFacts *facts, const Policy *policy, Plan *plan);
