/* Begins the reclaims of the loop's own records, once they can finish. */
#pragma once

#include "server/controllers/loop.h"

/* Spaces out, over all shoots, the requests that lead to nothing. Zeroed, it allows one now. */
typedef struct {
    Lock lock;      /* guards next_at */
    gint64 next_at; /* monotonic */
} ReclaimPace;

/* For the shoot's reconcile alone. `under_way` counts the reclaims that have a Machine. */
bool reclaim_start_due(Work *work, ReclaimPace *pace, guint under_way, GError **error);
