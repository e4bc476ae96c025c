/* Reads and writes for one MCM: in the right cluster, from a cache or a recent read where that will do, and not at a
 * target that is known to be silent. Node names repeat across shoots, so a target is reached only in this way. */
#pragma once

#include "server/kube/informer.h"
#include "server/shoots/breaker.h"
#include "server/shoots/caches.h"
#include "server/shoots/live_read_cache.h"

/* The owner sets the first part, which is borrowed and never changes, and zeroes the rest. */
typedef struct {
    const char *namespace;
    Policy policy; /* with this shoot's namespaces */
    const Caches *caches;
    KubeClient *control;
    KubeClient *target; /* NULL for none */
    Store *nodes;       /* with NODE_INDEXES; NULL when nobody fills it */

    InformerHealth watch; /* of its Nodes, in a seed */
    Breaker breaker;
    LiveReadCache live_reads;
} ShootClient;

void shoot_client_clear(ShootClient *client);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ShootClient, shoot_client_clear)

/* What the reads for one decision have come to. Times are monotonic. */
typedef struct {
    int requests;
    gint64 target_heard_at;  /* when the last request to the target ended */
    gint64 secrets_asked_at; /* of the oldest read of a Secret that was used; 0 for none */
    GHashTable *failures;    /* by query. A read that has failed is not sent again */
} ReadLog;

typedef struct {
    bool live;         /* a cache will not do */
    gint64 not_before; /* monotonic: nor will a live read that was asked for earlier */
    ReadLog *log;      /* optional */
} ReadOptions;

/* A live read of the last second counts as live, for other Machines too. */
#define LIVE_FOR SECOND

ReadOptions read_recent(void);
ReadOptions read_live(void);

/* Like kube_get and kube_list. A kind without a filled cache is read live, and so is an object that exists and has a
 * parser in the query. The list must not be changed. */
bool shoot_get(ShootClient *client, const Query *query, ReadOptions options, void *view, GError **error);
GPtrArray *shoot_list(ShootClient *client, const Query *query, ReadOptions options, GError **error);

/* One object that is read live, now. */
bool shoot_read(ShootClient *client, const Query *query, void *view, GError **error);

/* One of the shoot's Machines or classes, from the cache or a recent read. A reference, or NULL. */
void *shoot_recall(ShootClient *client, Kind kind, const char *name);

/* Likewise a snapshot, without its content. It is read live only while there is no cache. */
bool shoot_recall_snapshot(ShootClient *client, const char *fingerprint, Snapshot **snapshot, GError **error);

/* What is stored is known at once, without waiting for the cache. After a conflict, so is what was in the way. */
bool shoot_write(ShootClient *client, const Write *write, const _Atomic gint64 *fence, GError **error);

/* That pays for what its target sends. NULL but on a seed. */
static inline MemoryAccount *shoot_account(const ShootClient *client) {
    return client->target ? client->target->account : NULL;
}

bool shoot_is_in_target(Kind kind);
