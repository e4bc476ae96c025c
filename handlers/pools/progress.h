/* Since when a pool has made no progress, and whether its Machines are being replaced in vain.
 *
 * A Machine that fails to start is replaced within seconds, so the Machines that exist are always young. The time has
 * to come from elsewhere: from the pool's own times, or from somebody who remembers the ones that have gone. */
#pragma once

#include "handlers/pools/pool.h"

/* MCM looks at its timeouts and its frozen sets once a minute, and then has to act. */
#define MCM_RECHECK (2 * MINUTE)

/* The Machines of one set that have failed to start, since one last reached Running. */
typedef struct {
    gint64 count;
    gint64 since, last_at; /* when the first was created, and when the last failed */
    char *cause;           /* of the last; NULL when unknown */
} FailedStarts;

GHashTable *failed_starts_new(void); /* for FailedStarts, by the name of their set */

/* Whether a change is the end of a Machine's start, for better or worse. `old` may be NULL. */
bool failed_starts_are_affected(const Machine *old, const Machine *now);

/* Notes such a change. `finding` is the Machine's. */
void failed_starts_note(GHashTable *failed_starts, const Machine *machine, const Finding *finding, gint64 now);

/* The same from one of MCM's Events, which tells that it created a Machine for that set at that time. */
void failed_starts_infer(GHashTable *failed_starts, const Pool *pool, const char *set, const char *machine,
                         gint64 created_at);

typedef struct {
    gint64 since;   /* it has been unsettled, with no Machine reaching Running and no change of its spec */
    gint64 timeout; /* its creation timeout */
    bool is_looping;
    const FailedStarts *failed; /* borrowed; NULL when none is known */
} Progress;

/* `failed_starts` may be NULL. */
Progress progress_of(const Pool *pool, GHashTable *failed_starts, gint64 now);

/* Whether the Machine was made since then, and is being deleted for having run out of its creation timeout. Its phase
 * no longer tells, since MCM overwrites that at once. */
bool progress_is_failed_start(const Progress *progress, const Machine *machine);
