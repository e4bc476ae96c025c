/* Reads MCM's Leases at intervals, for the shoots in which a Machine or a pool cares, and enqueues the Machines for
 * which that changes anything.
 *
 * It has a thread and a client of its own, so it waits for neither the queue nor the rate limit. It needs no limit,
 * since one request for each Lease serves all shoots. */
#pragma once

#include "server/controllers/loop.h"

/* The caller sets the first two. */
typedef struct {
    Loop *loop;
    KubeClient *client;
    pthread_t thread;
    struct LeasePoll {
        gint64 read_at;
        char *fault;
    } mcm, manager;
} LeasePoller;

void lease_poller_start(LeasePoller *poller);
void lease_poller_stop(LeasePoller *poller); /* returns when the thread has ended */
