/* Reads and writes through a Shoot: to the right cluster, past its breaker, and by way of its readings. */
#pragma once

#include "server/shoots/shoot.h"

/* How a question may be answered, and afterwards how it was. */
typedef struct {
    bool live;         /* a cache will not do */
    gint64 not_before; /* monotonic: nor will a reading that was asked for earlier */
    gint64 asked_at;   /* out: of the reading that was used; 0 for a cache */
    bool requested;    /* out: a request was sent */
} Look;

/* Like kube_get and kube_list. A kind without a filled cache is read live, and so is an object that exists and has a
 * parser in the query. The list must not be changed. */
bool shoot_get(Shoot *shoot, const Query *query, Look *look, void *view, GError **error);
GPtrArray *shoot_list(Shoot *shoot, const Query *query, Look *look, GError **error);

/* One object that is read live, now. */
bool shoot_read(Shoot *shoot, const Query *query, void *view, GError **error);

/* One of the shoot's Machines or classes, from the cache or a recent reading. A reference, or NULL. */
void *shoot_recall(Shoot *shoot, Kind kind, const char *name);

/* Likewise a snapshot, without its content. It is read live only while there is no cache. */
bool shoot_recall_snapshot(Shoot *shoot, const char *fingerprint, Snapshot **snapshot, GError **error);

/* What is stored is known at once, without waiting for the cache. After a conflict, so is what was in the way. */
bool shoot_write(Shoot *shoot, const Write *write, const _Atomic gint64 *fence, GError **error);

bool shoot_is_in_target(Kind kind);
