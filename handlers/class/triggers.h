/* Which changes of a class enqueue work. Each function returns the reason, or NULL for noise.
 * `old` is NULL for an arrival and `now` is NULL for a loss. */
#pragma once

#include "handlers/objects/machine_class.h"

/* For every Machine of the class. */
const char *trigger_of_class(const MachineClass *old, const MachineClass *now);

/* For the class itself. Its Machines learn of an edit when the new revision is published. */
const char *trigger_of_revision(const MachineClass *old, const MachineClass *now);

/* Either may be NULL, which counts as a difference. */
bool class_content_differs(const MachineClass *old, const MachineClass *now);
