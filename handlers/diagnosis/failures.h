/* Compares the provider's errors across the Machines of one namespace, to see what the failing ones share. */
#pragma once

#include "handlers/objects/machine.h"
#include "handlers/objects/machine_class.h"

typedef struct Failures Failures;

/* Borrows the Machines and their classes. */
Failures *failures_new(GPtrArray *machines, GPtrArray *classes);
void failures_free(Failures *failures);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Failures, failures_free)

/* For these, `failures` may be NULL, and then nothing is known of other Machines. */

/* The Secret that Machines of several classes share, which all fail as this one does. NULL for none. */
const char *failures_shared_secret(const Failures *failures, const Machine *machine);

/* Whether the Machine's failure began after the last edit of its class, and nothing shows that edit to be harmless. */
bool failures_follow_edit(const Failures *failures, const Machine *machine, const MachineClass *class);
