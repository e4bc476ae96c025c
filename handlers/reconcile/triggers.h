/* Which changes enqueue work. Each function returns the reason, or NULL for noise.
 * `old` is NULL for an arrival and `now` is NULL for a loss. */
#pragma once

#include "handlers/objects/machine.h"
#include "handlers/objects/machine_class.h"
#include "handlers/objects/node.h"
#include "handlers/objects/topology_object.h"

const char *trigger_of_machine(const Machine *old, const Machine *now);

/* For every Machine of the class. */
const char *trigger_of_class(const MachineClass *old, const MachineClass *now);

/* For the class itself. Its Machines learn of an edit from the new edition. */
const char *trigger_of_edition(const MachineClass *old, const MachineClass *now);

/* For `machine`, which names the Node. */
const char *trigger_of_node(const Node *old, const Node *now, const Machine *machine);

/* For the Cluster's MachineSets and MachineDeployments. */
const char *trigger_of_cluster(const TopologyObject *old, const TopologyObject *now);

/* For the MachineSet or MachineDeployment itself. */
const char *trigger_of_topology_member(const TopologyObject *old, const TopologyObject *now);
