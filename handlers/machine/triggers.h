/* Which changes enqueue a Machine. Each function returns the reason, or NULL for noise.
 * `old` is NULL for an arrival and `now` is NULL for a loss. */
#pragma once

#include "handlers/objects/machine.h"
#include "handlers/objects/node.h"

const char *trigger_of_machine(const Machine *old, const Machine *now);

/* For `machine`, which names the Node. */
const char *trigger_of_node(const Node *old, const Node *now, const Machine *machine);
