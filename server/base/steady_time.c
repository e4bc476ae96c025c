#include "server/base/steady_time.h"

#include "handlers/base/times.h"

#include <stdatomic.h>

#define DATE_ERROR (2 * SECOND) /* a Date is cut to the second, and takes a moment to arrive */
#define SLEW 20 /* a small correction takes so many times its size, so that no wait changes by more than 5% */

static _Atomic gint64 noted_at; /* monotonic */
static _Atomic gint64 offset;   /* from the monotonic clock; 0 before the first answer */
static _Atomic gint64 gain;

gint64 steady_time_now(void) {
    gint64 known = offset;
    return known ? g_get_monotonic_time() + known : g_get_real_time();
}

gint64 steady_time_gain(void) { return gain; }

gint64 steady_time_choose(gint64 steady, gint64 wall, gint64 server, gint64 elapsed) {
    if (!steady)
        return ABS(server - wall) > DATE_ERROR ? server : wall;
    gint64 error = CLAMP(steady, MIN(wall, server), MAX(wall, server)) - steady;
    if (ABS(error) <= SECOND) /* a Date is cut to the second */
        return steady;
    return steady + (ABS(error) > MAX_CLOCK_SKEW ? error : CLAMP(error, -elapsed / SLEW, elapsed / SLEW));
}

void steady_time_note(gint64 server_time) {
    gint64 now = g_get_monotonic_time(), known = offset;
    gint64 elapsed = now - atomic_exchange(&noted_at, now);
    gint64 chosen = steady_time_choose(known ? now + known : 0, g_get_real_time(), server_time, MAX(elapsed, 0)) - now;
    if (known && chosen > known && chosen - known <= MAX_CLOCK_SKEW)
        gain += chosen - known;
    offset = chosen;
}
