/* Why a pool is stuck. `status`, `explain`, the metric and the Event all ask here. */
#pragma once

#include "handlers/pools/pool.h"

/* What is known beside the pool itself. All is borrowed, and NULL is "none, or not known". */
typedef struct {
    gint64 now;
    const Policy *policy;
    McmState manager;
    gint64 manager_renewed_at;
    bool sees_nodes;
    GHashTable *failed_starts; /* see progress.h */
    const Finding *reported;   /* by the leader, which remembers more than a command can read */
} PoolSymptoms;

/* Sets the pool's finding. A pool that is on its way gets none. */
void pool_diagnose(Pool *pool, const PoolSymptoms *symptoms);
