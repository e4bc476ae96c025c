/* Watches any number of Leases through one wait, to see which are being renewed. */
#pragma once

#include "handlers/reconcile/pulse.h"
#include "server/kube/api.h"

typedef struct Leases Leases;

typedef struct {
    char *namespace, *name;
    Lease *lease; /* as last read; NULL when it does not exist */
    Pulse pulse;
    GError *fault; /* why it cannot be read */
} WatchedLease;

Leases *leases_new(KubeClient *client);
void leases_free(Leases *leases);

/* The result lives as long as `leases`. `seen` is a reading that the caller has just made, or NULL. */
const WatchedLease *leases_add(Leases *leases, const char *namespace, const char *name, const Lease *seen);

/* Reads all of them once, then until each has been renewed or has been silent for a few seconds. */
void leases_wait(Leases *leases);

/* MCM_UNPROVEN for one that cannot be read, or has not been waited for. */
McmState leases_state(const WatchedLease *watched);
