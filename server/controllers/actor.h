/* Carries out plans and tells the operator: in the log, in metrics and in Events. Observe mode ends here. */
#pragma once

#include "handlers/reconcile/plan.h"
#include "server/clusters.h"
#include "server/controllers/loop.h"

/* A sequence of steps has at most 7. More means that something undoes them. */
#define MAX_STEPS 16

typedef struct {
    const Clusters *clusters;
    Loop *loop;
    Lock lock;            /* guards reported */
    GHashTable *reported; /* subject -> the state last reported for it */
} Actor;

void actor_init(Actor *actor, const Clusters *clusters, Loop *loop);
void actor_clear(Actor *actor);

/* Makes the plan's writes, or else reports its state. */
bool actor_apply(Actor *actor, const Object *about, const Plan *plan, GError **error);

/* Whether actor_apply changes something, so that the next step can be decided at once. */
bool actor_advances(const Actor *actor, const Plan *plan);

/* Logs a state and makes it an Event, unless it is the last one reported about that object. */
void actor_report(Actor *actor, const Object *about, const char *reason, bool warning, const char *message);
bool actor_has_reported(Actor *actor, const Object *about, const Plan *plan);
void actor_forget(Actor *actor, Kind kind, const char *namespace, const char *name);

/* Asks for a timer if the plan wants one. */
void actor_schedule(const Plan *plan, Work *work);

bool actor_fail_to_settle(GError **error);
