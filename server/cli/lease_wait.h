/* Follows any number of Leases through one short wait at most, to see which are being renewed. */
#pragma once

#include "server/shoots/mcm_liveness.h"

/* For the Leases, by "name/namespace". */
GTree *lease_wait_new(void);

/* The result lives as long as `leases`. */
McmLiveness *lease_wait_add(GTree *leases, const char *namespace, const char *name);

/* Reads all of them once. Those that are not clear then are read until they are renewed, or for a few seconds. */
void lease_wait_run(GTree *leases, KubeClient *client);
