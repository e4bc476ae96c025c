/* Who goes next: lanes in their order, within a lane the shoots in turn, and within a shoot its groups in turn.
 *
 * Each of the three may occupy only so many workers, so one that hangs leaves some for the rest. A worker that is
 * blocked on a shoot's API server leaves its place in the lane to another shoot. No locking. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef enum {
    LANE_SNAPSHOTS, /* nothing here asks a target */
    LANE_PRESERVATION,
    LANE_WAKES,     /* one write for each Machine */
    LANE_DELETIONS, /* many requests for each Machine, some of them to the target; and what is in no hurry */
    LANE_COUNT
} Lane;

#define WORKERS_PER_GROUP 3
#define WORKERS_PER_SHOOT 4
#define WORKERS_PER_LANE (2 * WORKERS_PER_SHOOT + 1)

/* A shoot that has a blocked worker, or was slow last time, gets another only while its lane has fewer blocked ones
 * than the first limit. So any number of slow shoots leave the rest to the others, and 50 can turn slow at the same
 * moment. */
#define BLOCKED_FOR_SLOW_SHOOTS 24
#define BLOCKED_PER_LANE 72 /* any more keep their places */

typedef struct {
    Lane lane;
    const char *shoot, *group; /* a namespace, and a class or a controller */
} BucketKey;

typedef struct FairQueue FairQueue;
typedef struct Bucket Bucket; /* those who wait under one key */

FairQueue *fair_queue_new(void);
void fair_queue_free(FairQueue *fair); /* also frees the buckets that are still held */

/* A bucket lasts while somebody holds it, or works on something taken from it. */
Bucket *fair_queue_hold(FairQueue *fair, BucketKey where);
void fair_queue_drop(FairQueue *fair, Bucket *bucket);
Lane fair_queue_lane_of(const Bucket *bucket);

/* The caller holds the bucket, and owns the link. */
void fair_queue_join(Bucket *bucket, GList *link);
void fair_queue_leave(Bucket *bucket, GList *link);

/* The link whose turn it is, or NULL. It occupies a worker of `*bucket` until fair_queue_finish. */
GList *fair_queue_take(FairQueue *fair, Bucket **bucket);
void fair_queue_finish(FairQueue *fair, Bucket *bucket);

/* For the worker of something that was taken from `bucket`. `is_slow` is what it has found the shoot to be so far. */
void fair_queue_block(Bucket *bucket);
void fair_queue_unblock(Bucket *bucket, bool is_slow);
