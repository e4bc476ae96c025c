/* Decides on the three objects that give us a shoot: the access Secret, a Secret of objects, and the ManagedResource.
 *
 * gardenlet deletes a leaving shoot's ManagedResources once, and then waits until none is left. One that we create
 * after that would stall the shoot's deletion or migration. */
#pragma once

#include "handlers/seed/registration.h"

/* All is borrowed, and NULL does not exist. */
typedef struct {
    const char *namespace;
    ShootStatus status;
    const Provision *access, *objects, *resource;
    const Registration *registration; /* NULL while our bundle or the owner is not known */
    gint64 token_refused_at;          /* the last time, or 0 */
} ProvisionFacts;

/* The plan may need FACT_CLUSTER to be read live. */
void provision_decide(const ProvisionFacts *facts, Plan *plan);

/* Whether the shoot needs the bundle no longer, or has it. */
bool provision_lets_ca_rotate(ShootStatus status, const Provision *resource, const char *bundle);
