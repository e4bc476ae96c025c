#include "server/controllers/journal/buffer.h"

#include "handlers/journal/merge.h"

#define MAX_WRITERS 2 /* each holds several copies of a journal, and a worker that other work could use */

typedef struct {
    GPtrArray *entries;
    size_t size;
    guint dropped;
    gint64 next_at;
} Pending;

static void pending_free(void *pending) {
    g_ptr_array_unref(((Pending *)pending)->entries);
    g_free(pending);
}

void journal_buffer_clear(JournalBuffer *buffer) { g_clear_pointer(&buffer->namespaces, g_hash_table_unref); }

/* This and the next three are for under the lock. */
static Pending *pending_for(JournalBuffer *buffer, const char *namespace) {
    if (!buffer->namespaces)
        buffer->namespaces = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, pending_free);
    Pending *pending = g_hash_table_lookup(buffer->namespaces, namespace);
    if (!pending)
        g_hash_table_insert(buffer->namespaces, g_strdup(namespace),
                            pending = NEW(Pending, .entries = journal_entries_new()));
    return pending;
}

static void trim(JournalBuffer *buffer, Pending *pending, gint64 oldest, size_t limit) {
    buffer->size -= pending->size;
    pending->size = journal_trim(pending->entries, oldest, limit);
    buffer->size += pending->size;
}

static void shrink(JournalBuffer *buffer, Pending *pending, size_t limit) {
    guint count = pending->entries->len;
    trim(buffer, pending, 0, limit);
    pending->dropped += count - pending->entries->len;
}

static void make_room(JournalBuffer *buffer) {
    while (buffer->size > MAX_BUFFERED) {
        Pending *largest = NULL;
        EACH_IN_TABLE (Pending, pending, buffer->namespaces)
            largest = !largest || pending->size > largest->size ? pending : largest;
        g_assert(largest);
        shrink(buffer, largest, largest->size / 2);
    }
}

bool journal_buffer_add(JournalBuffer *buffer, const char *namespace, JournalEntry *entry) {
    HOLD(&buffer->lock);
    Pending *pending = pending_for(buffer, namespace);
    bool is_first = !pending->entries->len;
    g_ptr_array_add(pending->entries, entry);
    pending->size += journal_entry_size(entry);
    buffer->size += journal_entry_size(entry);
    make_room(buffer);
    return is_first;
}

JournalBatch journal_buffer_begin(JournalBuffer *buffer, const char *namespace, gint64 now) {
    HOLD(&buffer->lock);
    Pending *pending = pending_for(buffer, namespace);
    if (!pending->entries->len)
        return (JournalBatch){0};
    if (now < pending->next_at && !buffer->is_closing)
        return (JournalBatch){.wait = pending->next_at - now};
    if (buffer->writers >= MAX_WRITERS) /* at random, so that those who wait do not all return at once */
        return (JournalBatch){.wait = g_random_int_range(1, buffer->is_closing ? 100 : 1000) * MILLISECOND};
    JournalBatch batch = {pending->entries, .dropped = pending->dropped};
    buffer->writers++;
    buffer->size -= pending->size;
    *pending = (Pending){journal_entries_new(), .next_at = G_MAXINT64};
    return batch;
}

bool journal_buffer_end(JournalBuffer *buffer, const char *namespace, JournalBatch *batch, bool done, gint64 next_at) {
    HOLD(&buffer->lock);
    Pending *pending = pending_for(buffer, namespace);
    g_autoptr(GPtrArray) entries = g_steal_pointer(&batch->entries);
    if (!done && !buffer->is_closing) {
        g_autoptr(GPtrArray) later = pending->entries;
        pending->entries = g_steal_pointer(&entries);
        journal_merge(pending->entries, later);
        pending->dropped += batch->dropped;
        shrink(buffer, pending, MAX_JOURNAL); /* the journal would not take more */
        make_room(buffer);
    }
    pending->next_at = next_at;
    buffer->writers--;
    pthread_cond_broadcast(&buffer->changed);
    return pending->entries->len;
}

GPtrArray *journal_buffer_prune(JournalBuffer *buffer, gint64 oldest, gint64 now) {
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    HOLD(&buffer->lock);
    if (!buffer->namespaces)
        return names;
    GHashTableIter each;
    g_hash_table_iter_init(&each, buffer->namespaces);
    for (void *name, *value; g_hash_table_iter_next(&each, &name, &value);) {
        Pending *pending = value;
        trim(buffer, pending, oldest, G_MAXSIZE);
        if (pending->entries->len)
            g_ptr_array_add(names, g_strdup(name));
        else if (pending->next_at <= now)
            g_hash_table_iter_remove(&each);
    }
    return names;
}

void journal_buffer_close(JournalBuffer *buffer) {
    HOLD(&buffer->lock);
    buffer->is_closing = true;
}

void journal_buffer_await_empty(JournalBuffer *buffer, gint64 until) {
    HOLD(&buffer->lock);
    while ((buffer->size || buffer->writers) && g_get_monotonic_time() < until)
        condition_wait(&buffer->changed, &buffer->lock, until);
}
