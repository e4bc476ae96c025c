#include "handlers/deletion/evictions.h"

#define LONGEST_PAUSE (20 * SECOND) /* MCM's own interval for a refused eviction */
#define EVICTED_FOR (5 * SECOND)    /* longer than a list of pods is used for */
#define MAX_PODS_WITH_FAULTS 1000   /* so a Node with any number of pods cannot make us keep 1 KB for each */
#define MAX_LATECOMERS 10           /* a pod that names its Node comes back without end, whatever it tolerates */

static void eviction_free(void *eviction) {
    g_free(((Eviction *)eviction)->fault);
    g_free(eviction);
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
        g_hash_table_insert(evictions->pods, g_strdup(pod->uid), g_new0(Eviction, 1));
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
    if (fault && g_hash_table_size(evictions->pods) > MAX_PODS_WITH_FAULTS)
        fault = "an eviction has failed";
    Eviction eviction = {result, now, now, g_strdup(fault)};
    if (result != EVICTION_POSSIBLE)
        eviction.retry_at += result == EVICTION_ACCEPTED ? EVICTED_FOR : evictions_pause(evictions, now);
    evictions->latecomers +=
        g_hash_table_replace(evictions->pods, g_strdup(uid), g_memdup2(&eviction, sizeof eviction));
}

gint64 evictions_pause(const Evictions *evictions, gint64 now) {
    if (!evictions || !evictions->progress_at)
        return LONGEST_PAUSE;
    return CLAMP(2 * (now - evictions->progress_at), SECOND, LONGEST_PAUSE);
}

void evictions_clear(Evictions *evictions) {
    g_clear_pointer(&evictions->pods, g_hash_table_unref);
    *evictions = (Evictions){0};
}
