#include "server/controllers/work.h"

#include "server/base/steady_time.h"

void work_again_in(Work *work, gint64 delay) {
    delay = MAX(delay, MILLISECOND);
    work->again_in = work->again_in ? MIN(work->again_in, delay) : delay;
}

bool work_advances(const Work *work, const Plan *plan) { return plan->write && !shoot_observes(work->shoot); }

bool work_take_step(Work *work, const Object *about, const Plan *plan, GError **error) {
    const _Atomic gint64 *fence = work->controller->runs_on_followers ? NULL : &work->loop->leads_until;
    if (!shoot_write(work->client, plan->write, fence, error))
        return false;
    LOOP_CALL(work->loop, on_action, about, plan->reason, plan->message);
    reporter_tell_step(&work->loop->reporter, work->shoot, about, plan);
    return true;
}

bool work_apply(Work *work, const Object *about, const Plan *plan, GError **error) {
    if (work_advances(work, plan))
        return work_take_step(work, about, plan, error);
    if (plan->recheck_at)
        work_again_in(work, plan->recheck_at - steady_time_now());
    if (plan->write) {
        reporter_tell_skipped_step(&work->loop->reporter, about, plan);
        return true;
    }
    gint64 event_held_for = work_report(work, about, plan->reason, plan->message);
    if (event_held_for)
        work_again_in(work, event_held_for);
    return true;
}

gint64 work_report(Work *work, const Object *about, Reason reason, const char *message) {
    return reporter_tell_state(&work->loop->reporter, work->shoot, about, reason, message);
}

bool work_fail_to_settle(GError **error) {
    return kube_fail(error, KUBE_ERROR_FAILED, "not settled after %d steps; something undoes our writes", MAX_STEPS);
}
