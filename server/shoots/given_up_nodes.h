/* The Nodes of VMs whose records somebody has deleted, which says that those VMs may go. A restart loses it, and those
 * Nodes then count as kept until they are deleted too. */
#pragma once

#include "handlers/objects/node.h"
#include "server/sync.h"

/* Zeroed, it is empty. Any thread may use it. */
typedef struct {
    Lock lock; /* guards uids */
    GHashTable *uids;
} GivenUpNodes;

void given_up_nodes_add(GivenUpNodes *nodes, const Object *node);
void given_up_nodes_remove(GivenUpNodes *nodes, const Object *node);
bool given_up_nodes_contain(GivenUpNodes *nodes, const Object *node);
void given_up_nodes_clear(GivenUpNodes *nodes);
