/* Follows any number of Leases through one short wait, to see which are being renewed. */
#pragma once

#include "server/shoots/mcm_liveness.h"

/* For the Leases, by "name/namespace". */
GTree *lease_wait_new(void);

/* The result lives as long as `leases`. `seen` is a read that the caller has just made, or NULL. */
McmLiveness *lease_wait_add(GTree *leases, const char *namespace, const char *name, Lease *seen);

/* Reads all of them once, then until each has been renewed or has been silent for a few seconds. */
void lease_wait_run(GTree *leases, KubeClient *client);
