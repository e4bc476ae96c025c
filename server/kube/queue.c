#include "server/kube/queue.h"

#include <string.h>

/* Conflicts without end mean that something fights us, and are then treated as a failure. */
#define MAX_QUICK_RETRIES 25

/* An item exists while it is wanted, active or has a timer. It is in `ready` while wanted and not active. */
typedef struct {
    GList link;
    GSequenceIter *timer;
    gint64 due;
    int failures, conflicts;
    bool wanted, active;
    char key[];
} Item;

struct Queue {
    GHashTable *items;
    GQueue ready;
    GSequence *timers;
};

Queue *queue_new(void) {
    Queue *queue = g_new0(Queue, 1);
    queue->items = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    queue->timers = g_sequence_new(NULL);
    return queue;
}

void queue_free(Queue *queue) {
    g_sequence_free(queue->timers);
    g_hash_table_unref(queue->items);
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

static void want(Queue *queue, Item *item) {
    if (!item->wanted && !item->active)
        g_queue_push_tail_link(&queue->ready, &item->link);
    item->wanted = true;
}

static void cancel_timer(Item *item) { g_clear_pointer(&item->timer, g_sequence_remove); }

void queue_add(Queue *queue, const char *key) { want(queue, find_or_make(queue, key)); }

static int compare_due(const void *a, const void *b, G_GNUC_UNUSED void *data) {
    gint64 left = ((const Item *)a)->due, right = ((const Item *)b)->due;
    return (left > right) - (left < right);
}

void queue_add_at(Queue *queue, const char *key, gint64 due) {
    Item *item = find_or_make(queue, key);
    if (item->timer && item->due <= due)
        return;
    cancel_timer(item);
    item->due = due;
    item->timer = g_sequence_insert_sorted(queue->timers, item, compare_due, NULL);
}

static Item *first_timer(Queue *queue) {
    return g_sequence_is_empty(queue->timers) ? NULL : g_sequence_get(g_sequence_get_begin_iter(queue->timers));
}

gint64 queue_next_timer(Queue *queue) {
    Item *first = first_timer(queue);
    return first ? first->due : 0;
}

const char *queue_take(Queue *queue, gint64 now) {
    for (Item *item; (item = first_timer(queue)) && item->due <= now;) {
        cancel_timer(item);
        want(queue, item);
    }
    GList *link = g_queue_pop_head_link(&queue->ready);
    if (!link)
        return NULL;
    Item *item = link->data;
    cancel_timer(item);
    item->wanted = false;
    item->active = true;
    return item->key;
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

void queue_finish(Queue *queue, const char *key, WorkResult result, gint64 now) {
    Item *item = g_hash_table_lookup(queue->items, key);
    item->active = false;
    if (result == WORK_DONE)
        item->failures = item->conflicts = 0;
    else
        queue_add_at(queue, key, now + retry_delay(item, result));
    if (item->wanted)
        g_queue_push_tail_link(&queue->ready, &item->link);
    else if (!item->timer)
        g_hash_table_remove(queue->items, key);
}

size_t queue_depth(Queue *queue) { return queue->ready.length; }
