/* Tells the operator, once, what was done and what an object waits for: in the log, in metrics and in Events. */
#pragma once

#include "handlers/plan.h"
#include "server/shoots/shoot.h"

typedef struct {
    const _Atomic gint64 *fence;
    Lock lock;         /* guards notes */
    GHashTable *notes; /* subject -> what was last said of it */
} Reporter;

/* The counters of `namespace` start at 0. It is "" for an instance that serves many. */
void reporter_init(Reporter *reporter, const _Atomic gint64 *fence, const char *namespace);
void reporter_clear(Reporter *reporter);

/* A step that has been taken, and one that observe mode has left out. */
void reporter_tell_step(Reporter *reporter, const Shoot *shoot, const Object *about, const Plan *plan);
void reporter_tell_skipped_step(Reporter *reporter, const Object *about, const Plan *plan);

/* A state, unless it is the last one told of that object. A wait's Event is held back at first: this then returns
 * how long it will be until a repeat of the call sends it, and otherwise 0. */
gint64 reporter_tell_state(Reporter *reporter, const Shoot *shoot, const Object *about, Reason reason,
                           const char *message);

bool reporter_has_told(Reporter *reporter, const Object *about, const Plan *plan);
void reporter_forget_namespace(Reporter *reporter, const char *namespace);
void reporter_forget(Reporter *reporter, Kind kind, const char *namespace, const char *name);
