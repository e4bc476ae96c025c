/* Keeps MCM off a Node that the label of a deleting Machine names, and that is not that Machine's. */
#pragma once

#include "handlers/deletion/orphan_facts.h"
#include "handlers/machine/node_ownership.h"

/* Makes a patch of `machine` move its label `node` into our annotation. */
void disown_patch(cJSON *patch, const Machine *machine);
void disown_node(const Machine *machine, const char *doubt, Plan *plan);

/* For a plan whose step wakes MCM: puts first whatever keeps MCM off somebody else's Node. `ends_wait` means that MCM
 * would not go on without this wake. */
void disown_before_wake(const OrphanFacts *facts, bool ends_wait, Plan *plan);
