/* client-go's pause after a failure: doubling from 0.8 s to 30 s, with jitter. */
#pragma once

#include "handlers/base/times.h"

/* `failures` counts from 1. */
static inline gint64 backoff_delay(int failures) {
    gint64 base = MIN(800 * MILLISECOND << MIN(failures - 1, 8), 24 * SECOND);
    return base + (gint64)(g_random_double() * (double)base / 4);
}
