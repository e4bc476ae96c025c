#include "server/kube/rate_limit.h"

RateLimit rate_limit_new(double per_second, gint64 burst) {
    return (RateLimit){.interval = per_second > 0 && burst > 0 ? (gint64)(G_USEC_PER_SEC / per_second) : 0,
                       .burst = burst};
}

gint64 rate_limit_reserve(RateLimit *limit, bool bulk, gint64 now) {
    gint64 burst = bulk ? (limit->burst + 1) / 2 : limit->burst;
    limit->next_allowed_at = MAX(limit->next_allowed_at, now) + limit->interval;
    gint64 start = MAX(limit->next_allowed_at - burst * limit->interval, limit->paused_until);
    return MAX(start - now, 0);
}

void rate_limit_pause(RateLimit *limit, gint64 until) { limit->paused_until = MAX(limit->paused_until, until); }
