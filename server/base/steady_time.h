/* The time of day for decisions. It moves with the monotonic clock, so that setting a clock neither cuts a wait short
 * nor draws it out. It starts at the control cluster's clock, which all replicas share, and is corrected only when both
 * that and our wall clock say so. Any thread may use it. */
#pragma once

#include <glib.h>

gint64 steady_time_now(void);

/* By how much small corrections have put it forward so far. */
gint64 steady_time_gain(void);

/* Takes the Date of an answer that has just come from the control cluster. */
void steady_time_note(gint64 server_time);

/* What it is after an answer that comes `elapsed` after the last. `steady` is 0 before the first. */
gint64 steady_time_choose(gint64 steady, gint64 wall, gint64 server, gint64 elapsed);
