/* The decision for a Machine that is not an orphan, its stamps aside. */
#pragma once

#include "handlers/objects/machine_class.h"
#include "handlers/objects/node.h"
#include "handlers/reconcile/plan.h"

/* `node` is NULL when there is none to be seen. */
void machine_decide(const Machine *machine, bool has_class, const Node *node, const Policy *policy, gint64 now,
                    Plan *plan);
