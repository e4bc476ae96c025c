/* Whose Node it is. MCM drains and deletes whichever Node a Machine's label names, without checking. */
#pragma once

#include "handlers/objects/machine.h"
#include "handlers/objects/node.h"

typedef enum {
    NODE_IS_ITS_OWN,
    NODE_OF_ANOTHER_VM,
    NODE_OF_ANOTHER_MACHINE,
    NODE_DISPUTED, /* another Machine names it too, and nothing proves whose it is */
    NODE_UNPROVEN,
} Ownership;

/* `node` is NULL when it does not exist or cannot be seen. */
Ownership ownership_of(const Machine *machine, const Node *node, bool has_other_claimant);

/* Why the Node is not taken for the Machine's, as a clause. NULL when it is. */
const char *ownership_doubt(Ownership ownership);

/* The Machine's Node for people: the one that its label names, `found` (which may be NULL), or the one disowned. */
const char *ownership_node_name(const Machine *machine, const Node *found);
