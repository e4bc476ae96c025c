/* What a reconcile does with a plan. Observe mode ends here. */
#pragma once

#include "server/controllers/loop.h"

/* Evictions aside, a sequence of steps has at most 10. More means that something undoes them. */
#define MAX_STEPS 16

/* Of two requests, the earlier stands. */
void work_again_in(Work *work, gint64 delay);

/* Whether work_apply changes something, so that the next step can be decided at once. */
bool work_advances(const Work *work, const Plan *plan);

/* Takes the plan's step, or else reports its state. Unless it advances, it asks for the plan's timer. */
bool work_apply(Work *work, const Object *about, const Plan *plan, GError **error);

/* Takes the plan's step in any mode. */
bool work_take_step(Work *work, const Object *about, const Plan *plan, GError **error);

/* As reporter_tell_state. */
gint64 work_report(Work *work, const Object *about, Reason reason, const char *message);

bool work_fail_to_settle(GError **error);
