/* Virtual time. The product's threads run one at a time, and time passes only while all of them wait.
 *
 * The linker sends the product's calls of GLib's clocks, and of POSIX's threads and conditions, here. */
#pragma once

#include "handlers/base/times.h"

#include <stdbool.h>

#define NEVER G_MAXINT64

/* Whose threads they are. */
typedef struct {
    bool is_dead;
    gint64 frozen_until;
} Process;

typedef void Action(void *data);

gint64 clock_now(void); /* monotonic */
gint64 clock_wall(void);

extern gint64 clock_error;            /* of the wall clock that the product reads */
extern gint64 clock_server_error;     /* of the Date in the API servers' answers */
extern gint64 clock_no_threads_until; /* the product gets only those that it cannot do without */

/* An action must not wait. */
void clock_after(gint64 delay, Action *action, void *data);
void clock_wait(const void *channel, gint64 until);
void clock_sleep(gint64 duration);
void clock_notify(const void *channel); /* all that wait on it */

Process *clock_process(void); /* of the calling thread */
void clock_run_as(Process *process, Action *action, void *data);
