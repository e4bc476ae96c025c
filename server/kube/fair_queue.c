#include "server/kube/fair_queue.h"

/* A lane, a shoot in it, or a group in that. A bucket waits in its parent while anything waits in it. */
struct Bucket {
    GList link;
    Bucket *parent;
    GQueue waiting; /* buckets; in a group, the caller's links */
    guint holders, workers, max_workers;
    guint blocked; /* of the workers of a lane or a shoot */
    bool is_slow;  /* a shoot */
    Lane lane;
    char *path;
};

struct FairQueue {
    Bucket lanes[LANE_COUNT];
    GHashTable *buckets; /* path -> Bucket, for shoots and groups */
};

FairQueue *fair_queue_new(void) {
    FairQueue *fair = g_new0(FairQueue, 1);
    for (Lane lane = 0; lane < LANE_COUNT; lane++)
        fair->lanes[lane] = (Bucket){.max_workers = WORKERS_PER_LANE, .lane = lane};
    fair->buckets = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return fair;
}

void fair_queue_free(FairQueue *fair) {
    g_hash_table_unref(fair->buckets);
    g_free(fair);
}

static Bucket *find_or_make(FairQueue *fair, Bucket *parent, const char *path, guint max_workers) {
    Bucket *bucket = g_hash_table_lookup(fair->buckets, path);
    if (bucket)
        return bucket;
    bucket = g_new(Bucket, 1);
    *bucket = (Bucket){.link.data = bucket,
                       .parent = parent,
                       .max_workers = max_workers,
                       .lane = parent->lane,
                       .path = g_strdup(path)};
    parent->holders++;
    g_hash_table_insert(fair->buckets, bucket->path, bucket);
    return bucket;
}

Bucket *fair_queue_hold(FairQueue *fair, BucketKey where) {
    g_autofree char *shoot_path = g_strconcat((const char[]){(char)('0' + where.lane), '\0'}, where.shoot, NULL);
    g_autofree char *group_path = g_strconcat(shoot_path, "/", where.group, NULL);
    Bucket *shoot = find_or_make(fair, &fair->lanes[where.lane], shoot_path, WORKERS_PER_SHOOT);
    Bucket *group = find_or_make(fair, shoot, group_path, WORKERS_PER_GROUP);
    group->holders++;
    return group;
}

void fair_queue_drop(FairQueue *fair, Bucket *bucket) {
    Bucket *parent = bucket->parent;
    if (--bucket->holders > 0 || !parent)
        return;
    g_hash_table_remove(fair->buckets, bucket->path);
    fair_queue_drop(fair, parent);
}

Lane fair_queue_lane_of(const Bucket *bucket) { return bucket->lane; }

void fair_queue_join(Bucket *bucket, GList *link) {
    g_queue_push_tail_link(&bucket->waiting, link);
    if (bucket->waiting.length == 1 && bucket->parent)
        fair_queue_join(bucket->parent, &bucket->link);
}

void fair_queue_leave(Bucket *bucket, GList *link) {
    g_queue_unlink(&bucket->waiting, link);
    if (bucket->waiting.length == 0 && bucket->parent)
        fair_queue_leave(bucket->parent, &bucket->link);
}

static bool has_room(const Bucket *bucket) {
    const Bucket *parent = bucket->parent;
    if (!parent)
        return bucket->workers < bucket->max_workers + MIN(bucket->blocked, BLOCKED_PER_LANE);
    if ((bucket->blocked || bucket->is_slow) && parent->blocked >= BLOCKED_FOR_SLOW_SHOOTS)
        return false;
    return bucket->workers < bucket->max_workers;
}

/* The first group at or below `bucket` that may have another worker. Only buckets that have one, and slow shoots, are
 * passed over, so the search is short. */
static Bucket *first_free_group(Bucket *bucket, int levels_below) {
    if (!has_room(bucket))
        return NULL;
    if (levels_below == 0)
        return bucket;
    for (GList *link = bucket->waiting.head; link; link = link->next) {
        Bucket *group = first_free_group(link->data, levels_below - 1);
        if (group)
            return group;
    }
    return NULL;
}

GList *fair_queue_take(FairQueue *fair, Bucket **bucket) {
    Bucket *group = NULL;
    for (Lane lane = 0; lane < LANE_COUNT && !group; lane++)
        group = first_free_group(&fair->lanes[lane], 2);
    if (!group)
        return NULL;
    for (Bucket *at = group; at; at = at->parent) {
        at->workers++;
        if (at->parent) {
            g_queue_unlink(&at->parent->waiting, &at->link);
            g_queue_push_tail_link(&at->parent->waiting, &at->link);
        }
    }
    GList *link = group->waiting.head;
    fair_queue_leave(group, link);
    group->holders++;
    *bucket = group;
    return link;
}

void fair_queue_finish(FairQueue *fair, Bucket *bucket) {
    bucket->workers--;
    for (Bucket *above = bucket->parent; above; above = above->parent)
        above->workers--;
    fair_queue_drop(fair, bucket);
}

void fair_queue_block(Bucket *bucket) {
    Bucket *shoot = bucket->parent;
    shoot->blocked++;
    shoot->parent->blocked++;
}

void fair_queue_unblock(Bucket *bucket, bool is_slow) {
    Bucket *shoot = bucket->parent;
    shoot->blocked--;
    shoot->parent->blocked--;
    shoot->is_slow = is_slow;
}
