/* The content of its class with which a Machine's VM was made. */
#pragma once

#include "handlers/objects/machine_class.h"
#include "handlers/plan.h"

/* What the Machine has noted, or else the oldest content that is known for it; "" without a VM or any content.
 * `class` is its own class as last seen, or NULL. */
const char *created_fingerprint(const Machine *machine, const MachineClass *class);

/* Makes a patch of the Machine note that content, unless the Machine has. */
void created_patch(cJSON *patch, const Machine *machine, const MachineClass *class);

/* Whether the Machine alone shows that a class with this location and fingerprint finds its VM. */
bool created_is_found_by(const Machine *machine, const char *created, Location location, const char *fingerprint);
