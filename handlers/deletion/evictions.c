#include "handlers/deletion/evictions.h"
#include "handlers/objects/machine.h"

#include <string.h>

#define EVICTED_FOR (5 * SECOND) /* longer than a list of pods is used for */
#define ENTRY_COST 128           /* an Eviction, its place in the table, and what malloc adds */
#define MAX_LATECOMERS 10        /* a pod that names its Node comes back without end, whatever it tolerates */

static void eviction_free(void *eviction) {
    g_free(((Eviction *)eviction)->fault);
    g_free(eviction);
}

static size_t cost_of(const char *uid, const Eviction *eviction) {
    return eviction ? ENTRY_COST + strlen(uid) + (eviction->fault ? strlen(eviction->fault) : 0) : 0;
}

/* Takes the eviction's fault. Returns whether the pod is new. */
static bool put(Evictions *evictions, const char *uid, Eviction eviction) {
    size_t others = evictions->charge.bytes - cost_of(uid, g_hash_table_lookup(evictions->pods, uid));
    memory_charge_resize(&evictions->charge, others + cost_of(uid, &eviction));
    return g_hash_table_replace(evictions->pods, g_strdup(uid), g_memdup2(&eviction, sizeof eviction));
}

static bool has_begun(const Evictions *evictions, gint64 drain_since) {
    return evictions && evictions->pods && evictions->drain_since == drain_since;
}

void evictions_begin(Evictions *evictions, GPtrArray *pods, gint64 drain_since) {
    if (has_begun(evictions, drain_since))
        return;
    evictions_clear(evictions);
    evictions->drain_since = drain_since;
    evictions->pods = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, eviction_free);
    EACH (const Object, pod, pods)
        put(evictions, pod->uid, (Eviction){0});
}

const Eviction *evictions_find(const Evictions *evictions, const Pod *pod, gint64 drain_since) {
    static const Eviction not_tried = {0};
    if (pod->stays_on_node || pod->has_finished)
        return NULL;
    if (!has_begun(evictions, drain_since))
        return &not_tried;
    const Eviction *known = g_hash_table_lookup(evictions->pods, pod->meta.uid);
    return known || pod->tolerates_cordon || evictions->latecomers >= MAX_LATECOMERS ? known : &not_tried;
}

void evictions_note(Evictions *evictions, const char *uid, EvictionResult result, const char *fault, gint64 now) {
    if (result == EVICTION_ACCEPTED || !evictions->progress_at)
        evictions->progress_at = now;
    Eviction eviction = {result, now, now, g_strdup(fault)};
    if (result != EVICTION_POSSIBLE)
        eviction.retry_at += result == EVICTION_ACCEPTED ? EVICTED_FOR : evictions_pause(evictions, now);
    evictions->latecomers += put(evictions, uid, eviction);
}

gint64 evictions_pause(const Evictions *evictions, gint64 now) {
    if (!evictions || !evictions->progress_at)
        return MCM_EVICTION_INTERVAL;
    return CLAMP(2 * (now - evictions->progress_at), SECOND, MCM_EVICTION_INTERVAL);
}

void evictions_clear(Evictions *evictions) {
    g_clear_pointer(&evictions->pods, g_hash_table_unref);
    memory_charge_resize(&evictions->charge, 0);
    *evictions = (Evictions){.charge = evictions->charge};
}
