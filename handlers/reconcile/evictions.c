#include "handlers/reconcile/evictions.h"

#define LONGEST_PAUSE (20 * SECOND)  /* MCM's own interval for a refused eviction */
#define EVICTED_FOR (5 * SECOND)     /* longer than a list of pods is used for */
#define FORGOTTEN_AFTER (5 * MINUTE) /* the pod is gone by then, or it would have been tried again */

typedef struct {
    gint64 retry_at;
    bool refused;
    char *fault;
} Attempt;

static void attempt_free(void *attempt) {
    g_free(((Attempt *)attempt)->fault);
    g_free(attempt);
}

static const Attempt *find(const Evictions *evictions, const char *uid) {
    return evictions && evictions->attempts ? g_hash_table_lookup(evictions->attempts, uid) : NULL;
}

EvictionTurn evictions_turn(const Evictions *evictions, const char *uid, gint64 now) {
    const Attempt *attempt = find(evictions, uid);
    if (attempt && now < attempt->retry_at)
        return EVICTION_NOT_YET;
    return attempt && attempt->refused ? EVICTION_ASK_FIRST : EVICTION_DUE;
}

const char *evictions_fault(const Evictions *evictions, const char *uid) {
    const Attempt *attempt = find(evictions, uid);
    return attempt ? attempt->fault : NULL;
}

gint64 evictions_pause(const Evictions *evictions, gint64 now) {
    if (!evictions || !evictions->progress_at)
        return LONGEST_PAUSE;
    return CLAMP(2 * (now - evictions->progress_at), SECOND, LONGEST_PAUSE);
}

static gboolean is_forgotten(G_GNUC_UNUSED void *uid, void *attempt, void *now) {
    return ((Attempt *)attempt)->retry_at + FORGOTTEN_AFTER < *(gint64 *)now;
}

static void note(Evictions *evictions, const char *uid, Attempt attempt, gint64 now) {
    if (!evictions->attempts)
        evictions->attempts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, attempt_free);
    g_hash_table_foreach_remove(evictions->attempts, is_forgotten, &now);
    g_hash_table_replace(evictions->attempts, g_strdup(uid), g_memdup2(&attempt, sizeof attempt));
}

void evictions_note_success(Evictions *evictions, const char *uid, bool dry_run, gint64 now) {
    if (!dry_run)
        evictions->progress_at = now;
    note(evictions, uid, (Attempt){.retry_at = dry_run ? now : now + EVICTED_FOR}, now);
}

void evictions_note_refusal(Evictions *evictions, const char *uid, const char *fault, gint64 now) {
    if (!evictions->progress_at)
        evictions->progress_at = now;
    note(evictions, uid, (Attempt){now + evictions_pause(evictions, now), true, g_strdup(fault)}, now);
}

void evictions_clear(Evictions *evictions) {
    g_clear_pointer(&evictions->attempts, g_hash_table_unref);
    evictions->progress_at = 0;
}
