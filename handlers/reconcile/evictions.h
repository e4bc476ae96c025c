/* What has become of one drain's evictions, and so when to try again. A restart may lose it. */
#pragma once

#include "handlers/objects/times.h"

/* Zeroed, nothing has been tried. The functions that read it also take NULL. */
typedef struct {
    GHashTable *attempts; /* by the pod's UID */
    gint64 progress_at;   /* when the drain began, or a pod was last evicted */
} Evictions;

typedef enum {
    EVICTION_DUE,
    EVICTION_ASK_FIRST, /* it was refused before. A dry run needs no live reads, so it is the cheaper way to ask */
    EVICTION_NOT_YET,
} EvictionTurn;

EvictionTurn evictions_turn(const Evictions *evictions, const char *uid, gint64 now);

/* Why the last attempt failed, unless a disruption budget refused it. Else NULL. */
const char *evictions_fault(const Evictions *evictions, const char *uid);

/* How long to wait before the pods are looked at again. It grows while nothing moves. */
gint64 evictions_pause(const Evictions *evictions, gint64 now);

void evictions_note_success(Evictions *evictions, const char *uid, bool dry_run, gint64 now);
void evictions_note_refusal(Evictions *evictions, const char *uid, const char *fault, gint64 now);

void evictions_clear(Evictions *evictions);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Evictions, evictions_clear)
