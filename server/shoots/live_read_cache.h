/* The live reads and the writes of the last few seconds. Machines share them, and they bridge a cache's lag. */
#pragma once

#include "server/kube/api.h"

#define LIVE_READS_KEPT (5 * SECOND)

/* Zeroed, it is empty. Any thread may use it. */
typedef struct {
    Lock lock;           /* guards the rest */
    GHashTable *entries; /* by query */
    gint64 pruned_at;
} LiveReadCache;

typedef struct {
    gint64 asked_at;  /* monotonic */
    GPtrArray *views; /* the answer; for one object, empty when it does not exist. Never changed */
    Object *cached;   /* what the cache had when the question was asked, or NULL */
} LiveRead;

void live_read_clear(LiveRead *read);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(LiveRead, live_read_clear)

char *live_read_key(const Query *query); /* equal for equal queries; the caller frees it */

/* Both copy the read. Of two for one query, the later stands. */
void live_read_cache_put(LiveReadCache *live_reads, const Query *query, const LiveRead *read);
bool live_read_cache_get(LiveReadCache *live_reads, const Query *query, gint64 not_before, LiveRead *read);

/* What is known of one object from a live read of it and from `cached`, its cache's view now. False when the two
 * differ and nothing tells which is the later. `view` is borrowed. */
bool live_read_resolve(const LiveRead *read, const Object *cached, const Object **view);

/* A put drops the outdated reads too. Over the budget, all go that a shoot's account pays for. */
void live_read_cache_prune(LiveReadCache *live_reads, gint64 now, bool is_over_budget);
void live_read_cache_clear(LiveReadCache *live_reads);
