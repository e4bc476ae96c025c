#include "server/kube/queue.h"

#include "handlers/base/containers.h"

#include <string.h>

/* Conflicts without end mean that something fights us, and are then treated as a failure. */
#define MAX_QUICK_RETRIES 25

/* An item exists while it is wanted, active or has a timer. It waits in its bucket while wanted and not active. */
typedef struct {
    GList link;
    Bucket *bucket;
    Bucket *active; /* where it was taken from, until it is finished */
    GSequenceIter *timer;
    gint64 due;
    int failures, conflicts;
    bool wanted;
    char key[];
} Item;

struct Queue {
    GHashTable *items;
    FairQueue *fair;
    size_t depth;
    GSequence *timers;
};

Queue *queue_new(void) {
    return NEW(Queue, .items = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free), .fair = fair_queue_new(),
               .timers = g_sequence_new(NULL));
}

void queue_free(Queue *queue) {
    g_sequence_free(queue->timers);
    g_hash_table_unref(queue->items);
    fair_queue_free(queue->fair);
    g_free(queue);
}

static Item *find_or_make(Queue *queue, const char *key) {
    Item *item = g_hash_table_lookup(queue->items, key);
    if (item)
        return item;
    size_t size = strlen(key) + 1;
    item = g_malloc0(sizeof(Item) + size);
    item->link.data = item;
    g_hash_table_insert(queue->items, memcpy(item->key, key, size), item);
    return item;
}

static Item *put_at(Queue *queue, const char *key, BucketKey where) {
    Item *item = find_or_make(queue, key);
    Bucket *old = item->bucket;
    item->bucket = fair_queue_hold(queue->fair, where);
    if (item->wanted && !item->active && item->bucket != old) {
        fair_queue_leave(old, &item->link);
        fair_queue_join(item->bucket, &item->link);
    }
    if (old)
        fair_queue_drop(queue->fair, old);
    return item;
}

static void put_in_bucket(Queue *queue, Item *item) {
    fair_queue_join(item->bucket, &item->link);
    queue->depth++;
}

static void want(Queue *queue, Item *item) {
    if (!item->wanted && !item->active)
        put_in_bucket(queue, item);
    item->wanted = true;
}

static void cancel_timer(Item *item) { g_clear_pointer(&item->timer, g_sequence_remove); }

void queue_add(Queue *queue, const char *key, BucketKey where) { want(queue, put_at(queue, key, where)); }

static int compare_due(const void *a, const void *b, G_GNUC_UNUSED void *data) {
    gint64 left = ((const Item *)a)->due, right = ((const Item *)b)->due;
    return (left > right) - (left < right);
}

static void set_timer(Queue *queue, Item *item, gint64 due) {
    if (item->timer && item->due <= due)
        return;
    cancel_timer(item);
    item->due = due;
    item->timer = g_sequence_insert_sorted(queue->timers, item, compare_due, NULL);
}

void queue_add_at(Queue *queue, const char *key, BucketKey where, gint64 due) {
    set_timer(queue, put_at(queue, key, where), due);
}

void queue_hasten(Queue *queue, const char *prefix) {
    for (GSequenceIter *at = g_sequence_get_begin_iter(queue->timers); !g_sequence_iter_is_end(at);) {
        Item *item = g_sequence_get(at);
        at = g_sequence_iter_next(at);
        if (g_str_has_prefix(item->key + 1, prefix)) {
            cancel_timer(item);
            want(queue, item);
        }
    }
}

static Item *first_timer(Queue *queue) {
    return g_sequence_is_empty(queue->timers) ? NULL : g_sequence_get(g_sequence_get_begin_iter(queue->timers));
}

gint64 queue_next_timer(Queue *queue) {
    Item *first = first_timer(queue);
    return first ? first->due : 0;
}

const char *queue_take(Queue *queue, gint64 now, Lane *lane) {
    for (Item *item; (item = first_timer(queue)) && item->due <= now;) {
        cancel_timer(item);
        want(queue, item);
    }
    Bucket *bucket;
    GList *link = fair_queue_take(queue->fair, &bucket);
    if (!link)
        return NULL;
    Item *item = link->data;
    cancel_timer(item);
    item->wanted = false;
    item->active = bucket;
    queue->depth--;
    *lane = fair_queue_lane_of(bucket);
    return item->key;
}

void queue_block(Queue *queue, const char *key) { fair_queue_block(find_or_make(queue, key)->active); }

void queue_unblock(Queue *queue, const char *key, bool is_slow) {
    fair_queue_unblock(find_or_make(queue, key)->active, is_slow);
}

static gint64 retry_delay(Item *item, WorkResult result) {
    if (result == WORK_CONFLICT && item->conflicts < MAX_QUICK_RETRIES) {
        item->conflicts++;
        return RETRY_AFTER_CONFLICT;
    }
    gint64 delay = RETRY_FIRST << item->failures;
    item->failures += delay < RETRY_LONGEST;
    return MIN(delay, RETRY_LONGEST);
}

void queue_finish(Queue *queue, const char *key, WorkResult result, gint64 again_at, gint64 now) {
    Item *item = g_hash_table_lookup(queue->items, key);
    fair_queue_finish(queue->fair, g_steal_pointer(&item->active));
    if (again_at)
        set_timer(queue, item, again_at);
    if (result == WORK_DONE)
        item->failures = item->conflicts = 0;
    else
        set_timer(queue, item, now + retry_delay(item, result));
    if (item->wanted) {
        put_in_bucket(queue, item);
    } else if (!item->timer) {
        fair_queue_drop(queue->fair, item->bucket);
        g_hash_table_remove(queue->items, key);
    }
}

size_t queue_depth(Queue *queue) { return queue->depth; }
