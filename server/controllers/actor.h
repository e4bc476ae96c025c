/* Carries out plans. Observe mode ends here. */
#pragma once

#include "server/controllers/loop.h"
#include "server/controllers/reporter.h"
#include "server/shoots/registry.h"

/* Evictions aside, a sequence of steps has at most 10. More means that something undoes them. */
#define MAX_STEPS 16

/* What every controller needs in order to act. */
typedef struct {
    Loop *loop;
    Registry *registry;
    Reporter reporter;
} Actor;

/* Whether actor_apply changes something, so that the next step can be decided at once. */
bool actor_advances(const Shoot *shoot, const Plan *plan);

/* Takes the plan's step, or else reports its state. Unless it advances, asks `work` for the plan's timer. */
bool actor_apply(Actor *actor, Shoot *shoot, const Object *about, const Plan *plan, Work *work, GError **error);

bool actor_fail_to_settle(GError **error);
