/* Which changes can alter a diagnosis. Each returns a word for the metric, or NULL. `old` or `now` may be NULL. */
#pragma once

#include "handlers/objects/machine.h"
#include "handlers/objects/machine_class.h"
#include "handlers/objects/machine_group.h"
#include "handlers/objects/node.h"

const char *diagnosis_trigger_of_machine(const Machine *old, const Machine *now);
const char *diagnosis_trigger_of_class(const MachineClass *old, const MachineClass *now);
const char *diagnosis_trigger_of_group(const MachineGroup *old, const MachineGroup *now);
const char *diagnosis_trigger_of_node(const Node *old, const Node *now);
