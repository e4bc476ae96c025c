/* Leader election through the Lease mcm-keeper, with client-go's timings. */
#pragma once

#include "server/kube/api.h"

typedef struct Election Election;

/* Gets the monotonic time up to which this replica may write: after each renewal, and 0 when it may not. */
typedef void ElectionListener(void *data, gint64 leads_until);

/* Give it a client of its own, so that a renewal never waits behind other requests. */
Election *election_start(KubeClient *client, const char *namespace, ElectionListener *listener, void *data);

/* Gives the Lease up and frees the election. All work must have stopped. */
void election_resign(Election *election);
