/* Stands in for server/kube/transfer.c and multi.c, and is where requests and watches go wrong. */
#pragma once

#include "server/kube/transfer.h"
#include "tests/simulation/rest.h"

#define CONTROL_SERVER "https://control"
#define TARGET_SERVER "https://" NAMESPACE /* each space's target has its name */

typedef struct {
    double fault_rate;       /* of a request, a watch and a review */
    gint64 longest_lag;      /* of a watch that is well */
    gint64 down_until;       /* for the keeper; others still reach the server */
    gint64 quota_full_until; /* of ConfigMaps */
    gint64 faulty_until;     /* of the control cluster: NEVER during a storm */

    /* A shoot's, on a seed. */
    gint64 slow_until, delay; /* of each request; NEVER for a server that does not answer */
    gint64 overloaded_until;  /* it answers 429 */
    int oldest_token;         /* the number of the first that it still takes */
} Server;

extern Server control, target;

/* The rest is shared by network.c and watches.c. */
struct Transfer {
    Server *server;
    const KubeRequest *request;
    KubeResponse *response;
    gint64 heard_at;
    GError *error;
    const Sleeper *stop;
    Space *space; /* whose target it asks, or NULL */
    int token;
};

/* How long the server takes to begin with it, and the code with which it then turns it away, or 0. */
gint64 transfer_delay(const Transfer *transfer);
long transfer_refusal(const Transfer *transfer);

Transfer *transfer_of(CURL *handle);
