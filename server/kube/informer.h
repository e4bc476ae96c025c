/* Keeps a Store equal to the cluster, by list and watch on a thread of its own. */
#pragma once

#include "server/kube/api.h"
#include "server/kube/store.h"

/* Its strings must outlive the informer. */
typedef struct {
    const char *name; /* for logs and metrics */
    KubeClient *client;
    Query query;
    size_t indexes[STORE_MAX_INDEXES];
    StoreListener *on_change;      /* optional */
    void (*on_filled)(void *data); /* optional; after the first list */
    void *data;
} InformerSpec;

/* Informers are kept in a set, which frees them and their stores when it is freed. */
GPtrArray *informers_new(void);
Store *informers_add(GPtrArray *informers, const InformerSpec *spec);
void informers_start(GPtrArray *informers);
void informers_join(GPtrArray *informers); /* after kube_client_stop */
