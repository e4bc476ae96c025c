#include "server/controllers/actor.h"

#include "server/shoots/access.h"

bool actor_advances(const Shoot *shoot, const Plan *plan) { return plan->write && !shoot->policy.observe; }

bool actor_apply(Actor *actor, Shoot *shoot, const Object *about, const Plan *plan, Work *work, GError **error) {
    if (actor_advances(shoot, plan)) {
        if (!shoot_write(shoot, plan->write, loop_fence(actor->loop), error))
            return false;
        reporter_tell_step(&actor->reporter, shoot, about, plan);
        return true;
    }
    if (plan->recheck_at)
        work_again_in(work, plan->recheck_at - g_get_real_time());
    if (plan->write) {
        reporter_tell_pretence(&actor->reporter, about, plan);
        return true;
    }
    gint64 event_held_for = reporter_tell_state(&actor->reporter, shoot, about, plan->reason, plan->message);
    if (event_held_for)
        work_again_in(work, event_held_for);
    return true;
}

bool actor_fail_to_settle(GError **error) {
    return kube_fail(error, KUBE_ERROR_FAILED, "not settled after %d steps; something undoes our writes", MAX_STEPS);
}
