/* Whether MCM is alive, judged from repeated readings of its Lease by our own monotonic clock.
 *
 * A renewal is only known to lie between two readings, so each bound is taken on the cautious side. */
#pragma once

#include "handlers/objects/lease.h"

typedef enum { MCM_UNPROVEN, MCM_ALIVE, MCM_DOWN } McmState;

/* What one orphan is told. */
typedef struct {
    McmState state;
    gint64 silent_at; /* by the wall clock: when we last watched a whole Lease duration pass without a renewal */
    char *fault;      /* why the Lease cannot be read */
} McmReport;

/* Zeroed, it has no reading. */
typedef struct {
    bool held;              /* the Lease exists and has a holder */
    gint64 renew_time;      /* as last read */
    gint64 duration;        /* 0 before the first reading */
    gint64 read_at;         /* when the last reading was asked for */
    gint64 unchanged_since; /* when the first reading of this renew_time arrived */
    gint64 renewed_after;   /* MCM renewed at some time after this; 0 when never seen */
} Pulse;

/* `lease` is NULL when it does not exist. */
void pulse_observe(Pulse *pulse, const Lease *lease, gint64 asked_at, gint64 answered_at);

/* A whole Lease duration was watched without a renewal. */
bool pulse_is_silent(const Pulse *pulse);

/* Alive means renewed since `first_seen`, and within the Lease's duration. */
McmState pulse_state(const Pulse *pulse, gint64 first_seen, gint64 now);

/* How long to wait before the next reading. `awaited`: somebody is waiting for proof of a renewal. */
gint64 pulse_interval(const Pulse *pulse, bool awaited);
