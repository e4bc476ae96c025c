#include "server/base/steady_time.h"

#include "handlers/base/times.h"

#include <stdatomic.h>

static _Atomic gint64 offset; /* from the monotonic clock; 0 before the first answer */

gint64 steady_time_now(void) {
    gint64 known = offset;
    return known ? g_get_monotonic_time() + known : g_get_real_time();
}

gint64 steady_time_choose(gint64 steady, gint64 wall, gint64 server) {
    if (!steady)
        return ABS(server - wall) > MAX_CLOCK_SKEW ? server : wall;
    gint64 median = CLAMP(steady, MIN(wall, server), MAX(wall, server));
    return ABS(median - steady) > SECOND ? median : steady; /* a Date is cut to the second */
}

void steady_time_note(gint64 server_time) {
    gint64 now = g_get_monotonic_time(), known = offset;
    offset = steady_time_choose(known ? now + known : 0, g_get_real_time(), server_time) - now;
}
