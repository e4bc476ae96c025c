/* Decides whether a Cluster API MachineSet or MachineDeployment gets its topology finalizer. */
#pragma once

#include "handlers/objects/topology_object.h"
#include "handlers/reconcile/plan.h"

/* `cluster` is NULL when it is missing. */
void topology_decide(const TopologyObject *member, const TopologyObject *cluster, Plan *plan);
