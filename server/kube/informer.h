/* Keeps a Store equal to the cluster, by list and watch. watcher.h drives it, on one thread at a time. */
#pragma once

#include "server/kube/api.h"

typedef enum {
    CONTACT_NOT_IN_DOUBT,
    CONTACT_AWAITED, /* the owner sets this when it switches the informer on */
    CONTACT_LOST,    /* the connection has broken, or none could be had */
} Contact;

typedef struct {
    atomic_bool is_up; /* the watch is open, or has only timed out */
    _Atomic Contact contact;
} InformerHealth;

/* What it points to must outlive the informer. */
typedef struct {
    const char *name; /* for logs and metrics */
    KubeClient *client;
    Query query;
    size_t indexes[STORE_MAX_INDEXES];
    StoreListener *on_change;                         /* optional */
    void (*on_deleted)(void *data, const void *last); /* optional; before on_change, if the watch told of the loss */
    void (*on_filled)(void *data, Kind kind);         /* optional; after the first list */
    void *data;

    InformerHealth *health; /* optional; where it is kept */

    /* For one of many that come and go: its owner keeps the store, and it has no metric. */
    Store *store;
    void (*on_up)(void *data);
    void (*on_freed)(void *data);
} InformerSpec;

typedef struct Informer Informer;

Informer *informer_new(const InformerSpec *spec);
void informer_free(Informer *informer);
Store *informer_store(const Informer *informer);

/* Lists if it has to, and sets the next watch up. This blocks. NULL on failure. */
KubeStream *informer_open(Informer *informer);

/* Takes what informer_open gave, once that has ended with `result`. Returns how long to wait before the next. */
gint64 informer_close(Informer *informer, KubeStream *stream, CURLcode result);

/* Takes the stream, which may be NULL, and leaves the store as it was before the first list. */
void informer_reset(Informer *informer, KubeStream *stream);

bool informer_was_answered(const Informer *informer); /* the present watch */
bool informer_is_failing(const Informer *informer);

/* Adds how far its watch has got, if that is up. For any thread. */
void informer_report(Informer *informer, cJSON *report);
