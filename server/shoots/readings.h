/* The live reads and the writes of the last few seconds. Machines share them, and they bridge a cache's lag. */
#pragma once

#include "server/kube/api.h"
#include "server/sync.h"

#define READINGS_KEPT (5 * SECOND)

/* Zeroed, it is empty. Any thread may use it. */
typedef struct {
    Lock lock;           /* guards the rest */
    GHashTable *entries; /* by query */
    gint64 pruned_at;
} Readings;

typedef struct {
    gint64 asked_at;  /* monotonic */
    GPtrArray *views; /* the answer; for one object, empty when it does not exist. Never changed */
    Object *cached;   /* what the cache had when the question was asked, or NULL */
} Reading;

void reading_clear(Reading *reading);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Reading, reading_clear)

/* Both copy the reading. Of two for one query, the later stands. */
void readings_put(Readings *readings, const Query *query, const Reading *reading);
bool readings_get(Readings *readings, const Query *query, gint64 not_before, Reading *reading);

/* What is known of one object from a reading of it and from `cached`, its cache's view now. False when the two
 * differ and nothing tells which is the later. `view` is borrowed. */
bool reading_resolve(const Reading *reading, const Object *cached, const Object **view);

void readings_clear(Readings *readings);
