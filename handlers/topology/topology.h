/* Decides whether a Cluster API MachineSet or MachineDeployment gets its topology finalizer. */
#pragma once

#include "handlers/objects/topology_object.h"
#include "handlers/plan.h"

/* `cluster` is NULL when it is missing. */
void topology_decide(const TopologyObject *member, const TopologyObject *cluster, Plan *plan);

/* The reason to enqueue a Cluster's MachineSets and MachineDeployments, or one of those itself. NULL for noise. */
const char *trigger_of_cluster(const TopologyObject *old, const TopologyObject *now);
const char *trigger_of_topology_member(const TopologyObject *old, const TopologyObject *now);
