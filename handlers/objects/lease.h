#pragma once

#include "handlers/objects/object.h"

#define DEFAULT_LEASE_DURATION (15 * SECOND) /* client-go's, and so MCM's */

typedef struct {
    Object meta;
    const char *holder;
    const char *description; /* on our own: what its holder says of itself, as JSON */
    bool released;           /* its holder gave it up, which also moves the renewal time */
    bool is_new;             /* its holder has not renewed it yet */
    gint64 renew_time;       /* by its holder's clock: compare it with an earlier one, never with ours */
    gint64 renewed_at;       /* by the API server's clock, to the second; 0 when managedFields does not tell */
    gint64 duration, transitions;
} Lease;

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Lease, object_unref)

ObjectParser lease_parse;

/* Whether the holder of MCM's Lease is alive. */
typedef enum { MCM_UNPROVEN, MCM_ALIVE, MCM_DOWN } McmState;

/* What one orphan is told. */
typedef struct {
    McmState state;
    gint64 silent_at; /* by steady_time_now(): when we last watched a whole Lease duration pass without a renewal */
    char *fault;      /* why the Lease cannot be read */
} McmReport;
