/* Stands in for server/kube/transfer.c and multi.c, and is where requests and watches go wrong. */
#pragma once

#include "server/kube/transfer.h"
#include "tests/simulation/rest.h"

#define CONTROL_SERVER "https://control"
#define TARGET_SERVER "https://target"

typedef struct {
    double fault_rate;       /* of a request, a watch and a review */
    gint64 longest_lag;      /* of a watch that is well */
    gint64 down_until;       /* for the keeper; others still reach the server */
    gint64 quota_full_until; /* of ConfigMaps */
} Server;

extern Server control, target;

/* The rest is shared by network.c and watches.c. */
struct Transfer {
    Server *server;
    const KubeRequest *request;
    KubeResponse *response;
    gint64 heard_at;
    GError *error;
};

Transfer *transfer_of(CURL *handle);
