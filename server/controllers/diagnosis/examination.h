/* The leader's diagnosis of one shoot, for the gauges and the Events. It reads only memory. */
#pragma once

#include "handlers/diagnosis/nodes.h"
#include "handlers/pools/pool.h"
#include "server/controllers/loop.h"

/* All is empty for a shoot that is hibernated: nothing moves there, and nobody is to be paged for that. */
typedef struct {
    GPtrArray *machines, *classes, *groups, *nodes; /* references */
    GPtrArray *examined;                            /* of Examined, one for each Machine */
    GPtrArray *findings;                            /* which those borrow */
    GPtrArray *pools;
    GPtrArray *nodes_left_behind;
    McmState mcm;
    bool is_incomplete; /* Nodes or pods could not be seen, or a Node has a fault that is no finding */
} Examination;

void examination_make(Examination *examination, Shoot *shoot);
void examination_clear(Examination *examination);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Examination, examination_clear)
