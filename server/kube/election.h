/* Leader election through the Lease mcm-keeper, with client-go's timings. */
#pragma once

#include "handlers/objects/lease.h"
#include "server/kube/api.h"

typedef struct Election Election;

typedef struct {
    KubeClient *client; /* one of its own, so that a renewal never waits behind other requests */
    const char *namespace;
    /* Gets the monotonic time up to which this replica may write: after each renewal, and 0 when it may not. */
    void (*on_term)(void *data, gint64 leads_until);
    /* About once a second while another's Lease is running out, so that this replica can get ready. */
    void (*on_notice)(void *data);
    /* What each renewal says of this replica. The election frees it. */
    char *(*describe)(void *data);
    /* Fails when the Lease's holder is no replica of ours, which is then logged. */
    bool (*check_holder)(void *data, const Lease *lease, GError **error);
    void *data;
} ElectionSpec;

Election *election_start(const ElectionSpec *spec);

/* Gives the Lease up and frees the election. All work must have stopped. */
void election_resign(Election *election);
