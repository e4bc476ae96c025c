/* The entries that a replica has noted, and that no journal is known to have. Any thread may use it. */
#pragma once

#include "handlers/objects/journal.h"
#include "server/base/sync.h"

#define MAX_BUFFERED (2 * MIB) /* of text, for all namespaces. When it is used up, the one with the most gives way */

/* Zeroed, it is empty. Times are monotonic. */
typedef struct {
    Lock lock; /* guards the rest */
    pthread_cond_t changed;
    GHashTable *namespaces;
    size_t size;
    int writers;
    bool is_closing;
} JournalBuffer;

void journal_buffer_clear(JournalBuffer *buffer);

/* Takes `entry`. Returns whether it is the first of a batch. */
bool journal_buffer_add(JournalBuffer *buffer, const char *namespace, JournalEntry *entry);

typedef struct {
    GPtrArray *entries; /* NULL when there is nothing to write now */
    guint dropped;      /* for lack of room, since the last batch */
    gint64 wait;        /* until it is worth asking again; 0 for not at all */
} JournalBatch;

/* Takes out what is due. A batch with entries has to be ended. */
JournalBatch journal_buffer_begin(JournalBuffer *buffer, const char *namespace, gint64 now);

/* Puts the entries back unless they are `done` with. The next batch is due at `next_at`. Returns whether the
 * namespace has entries left. */
bool journal_buffer_end(JournalBuffer *buffer, const char *namespace, JournalBatch *batch, bool done, gint64 next_at);

/* Drops what is older than `oldest`, a time of day. Returns the names of the namespaces that have entries left. */
GPtrArray *journal_buffer_prune(JournalBuffer *buffer, gint64 oldest, gint64 now);

/* From now on each batch is due at once, and one that fails is dropped. The second waits for all to be ended. */
void journal_buffer_close(JournalBuffer *buffer);
void journal_buffer_await_empty(JournalBuffer *buffer, gint64 until);
