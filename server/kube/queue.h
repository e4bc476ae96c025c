/* A fair work queue with timers. It neither locks nor reads a clock.
 *
 * A key is in the queue at most once, and is never taken again before it is finished. A key that is added
 * while it is being worked on returns to the queue when that work is finished. */
#pragma once

#include "handlers/base/times.h"
#include "server/kube/fair_queue.h"

#define RETRY_AFTER_CONFLICT (200 * MILLISECOND)
#define RETRY_FIRST (5 * SECOND)
#define RETRY_LONGEST (3 * MINUTE)

typedef struct Queue Queue;

typedef enum { WORK_DONE, WORK_CONFLICT, WORK_FAILED } WorkResult;

Queue *queue_new(void);
void queue_free(Queue *queue);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Queue, queue_free)

/* A key waits in the bucket that it was last given. */
void queue_add(Queue *queue, const char *key, BucketKey where);

/* Of two timers for a key, the earlier stands. Taking the key ends its timer. */
void queue_add_at(Queue *queue, const char *key, BucketKey where, gint64 due);

/* Lets the timers run out of the keys that have `prefix` after their first character. */
void queue_hasten(Queue *queue, const char *prefix);

/* The next key, valid until it is finished; NULL when none is ready, or its turn has to wait for a worker. */
const char *queue_take(Queue *queue, gint64 now, Lane *lane);

/* The key's worker begins and ends a wait for a shoot; see fair_queue.h. */
void queue_block(Queue *queue, const char *key);
void queue_unblock(Queue *queue, const char *key, bool is_slow);

/* Sets a timer for `again_at`, unless that is 0, and one for a retry, unless the result is WORK_DONE. */
void queue_finish(Queue *queue, const char *key, WorkResult result, gint64 again_at, gint64 now);

gint64 queue_next_timer(Queue *queue); /* 0 when there is none */
size_t queue_depth(Queue *queue);
