/* The pods that one drain waits for, and what has become of their evictions. A restart may lose it: the drain then
 * begins with the pods that are there, and asks each of them again. */
#pragma once

#include "handlers/objects/pod.h"

/* Zeroed, nothing has been tried. The functions that read it also take NULL. */
typedef struct {
    GHashTable *pods;    /* of Eviction, by UID: those that the drain began with, and the latecomers */
    guint latecomers;    /* pods that were scheduled just before the cordon, and showed up after it */
    gint64 drain_since;  /* the Machine's, when they were listed */
    gint64 progress_at;  /* when the drain began, or a pod was last evicted */
    MemoryCharge charge; /* the owner may set its account */
} Evictions;

typedef enum {
    EVICTION_NOT_TRIED,
    EVICTION_ACCEPTED,
    EVICTION_POSSIBLE, /* a dry run was accepted */
    EVICTION_REFUSED,  /* by a budget or a webhook, or because the pod is leaving anyway */
    EVICTION_UNHEARD,  /* we got no answer, or lack the right to ask */
} EvictionResult;

/* The last attempt on one pod. */
typedef struct {
    EvictionResult result;
    gint64 tried_at, retry_at;
    char *fault; /* NULL unless something is broken */
} Eviction;

/* Fixes which of `pods` the drain waits for, unless that has been done since the drain's clock last started. */
void evictions_begin(Evictions *evictions, GPtrArray *pods, gint64 drain_since);

/* NULL for a pod that the drain does not wait for. It does not chase successors that tolerate the cordon. */
const Eviction *evictions_find(const Evictions *evictions, const Pod *pod, gint64 drain_since);

/* `fault` may be NULL. */
void evictions_note(Evictions *evictions, const char *uid, EvictionResult result, const char *fault, gint64 now);

/* How long to wait before the pods are looked at again. It grows while nothing moves. */
gint64 evictions_pause(const Evictions *evictions, gint64 now);

void evictions_clear(Evictions *evictions);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Evictions, evictions_clear)
