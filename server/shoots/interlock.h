/* MCM's pulse in one shoot, and the Machines that depend on it. Times are monotonic. */
#pragma once

#include "handlers/reconcile/pulse.h"
#include "server/sync.h"

/* Zeroed, nobody depends on it. Any thread may use it. */
typedef struct {
    Lock lock;              /* guards the rest */
    GHashTable *dependants; /* by the Machine's name */
    Pulse pulse;
    char *fault;
    gint64 silent_at;
} Interlock;

/* The Machine depends on the pulse from its first question on. Only a renewal after that is proof for it. */
McmReport interlock_ask(Interlock *interlock, const char *machine, gint64 now);
void interlock_leave(Interlock *interlock, const char *machine);

/* The Machine needs a renewal after `now`, whatever has been seen so far. */
void interlock_demand_proof(Interlock *interlock, const char *machine, gint64 now);

/* How often the Lease has to be read; 0 when nobody depends on it. */
gint64 interlock_interval(Interlock *interlock);

typedef struct {
    const Lease *lease; /* NULL when it does not exist */
    const char *fault;  /* or why it could not be read */
    gint64 asked_at, answered_at;
    gint64 wall_clock; /* at the answer */
} LeaseReading;

/* Returns the names of the Machines for which the reading changes anything. The array frees them. */
GPtrArray *interlock_observe(Interlock *interlock, const LeaseReading *reading);

void interlock_clear(Interlock *interlock);
