/* Decides when and how a Machine's preservation stops. `node` is NULL when there is none to be seen. */
#pragma once

#include "handlers/objects/node.h"
#include "handlers/plan.h"

/* Which of the two holds the value that counts, and that value. */
bool preservation_goes_by_node(const Machine *machine, const Node *node);
const char *preservation_effective_value(const Machine *machine, const Node *node);

/* On either object, of a Machine that is not deleting. */
bool preservation_has_invalid_value(const Machine *machine, const Node *node, const Policy *policy);

/* Whether there may be a step to take, and so cause to read the objects live. This is wider than the
 * decision itself, because the caches of two watches lag each other. */
bool preservation_is_at_stake(const Machine *machine, const Node *node);

void preservation_decide(const Machine *machine, const Node *node, const Policy *policy, gint64 now, Plan *plan);
