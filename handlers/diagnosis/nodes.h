/* Compares a namespace's Machines with the Nodes of its target cluster, as a whole. */
#pragma once

#include "handlers/diagnosis/finding.h"

typedef struct {
    char *namespace; /* of the Machines */
    char *name, *uid;
    Finding finding;
} NodeFinding;

GPtrArray *node_findings_new(void); /* an empty array that owns its NodeFindings */

NodeFinding *node_findings_add(GPtrArray *findings, const char *namespace, const char *name, const char *uid);

/* Whether none of the Machines has its Node there, although some should, or although some MCM has Nodes there. */
bool nodes_are_of_another_cluster(GPtrArray *nodes, GPtrArray *machines, gint64 now);

/* Adds the Nodes that have no Machine, although MCM made them or they are deleting. */
void nodes_find_left_behind(GPtrArray *findings, const char *namespace, GPtrArray *nodes, GPtrArray *machines,
                            gint64 now);
