/* The automatic releases of the last hour, in all shoots: the records, and those that are being written.
 *
 * A release reserves its place before it writes its record, so two workers that both counted 9 of 10 cannot make 11. */
#pragma once

#include "handlers/deletion/orphan_facts.h"
#include "server/base/sync.h"

/* Zeroed, it is empty. Any thread may use it. Times are by steady_time_now(), like those in records. */
typedef struct {
    atomic_int lists_awaited; /* the count means nothing until all records have been seen once */
    Lock lock;                /* guards taken */
    GHashTable *taken;        /* by the Machine's UID */
} ReleaseLimiter;

/* Leaves out the release of `machine` itself. */
Releases release_limiter_count(ReleaseLimiter *limiter, const Machine *machine, gint64 now);

/* False when a limit has been reached. */
bool release_limiter_take(ReleaseLimiter *limiter, const Machine *machine, const Policy *policy, gint64 now);
void release_limiter_give_back(ReleaseLimiter *limiter, const char *machine_uid); /* when its record was refused */

void release_limiter_note_record(ReleaseLimiter *limiter, const Record *record, gint64 now);
bool release_limiter_forget_record(ReleaseLimiter *limiter, const Record *record); /* whether that frees a place */

void release_limiter_clear(ReleaseLimiter *limiter);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ReleaseLimiter, release_limiter_clear)
