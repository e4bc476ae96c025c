/* A token bucket that also honours Retry-After. It neither locks nor sleeps. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct {
    gint64 interval, burst; /* an interval of 0 is unlimited */
    gint64 next_allowed_at, paused_until;
} RateLimit;

RateLimit rate_limit_new(double per_second, gint64 burst);

/* Books one request, and returns how long it has to wait. Bulk requests leave half of the burst to the others,
 * which therefore pass them. */
gint64 rate_limit_reserve(RateLimit *limit, bool bulk, gint64 now);

void rate_limit_pause(RateLimit *limit, gint64 until);
