#include "server/controllers/actor.h"

#include "server/kube/events.h"
#include "server/log.h"
#include "server/metrics.h"

void actor_init(Actor *actor, const Clusters *clusters, Loop *loop) {
    *actor = (Actor){
        .clusters = clusters, .loop = loop, .reported = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
    for (Reason reason = 0; reason < REASON_COUNT; reason++)
        if (reason_tone(reason) == TONE_ACTION)
            metrics_add(METRIC_ACTIONS, LABELS(reason_name(reason)), 0);
}

void actor_clear(Actor *actor) { g_hash_table_unref(actor->reported); }

static char *subject_of(const Object *about) { return resource_subject(about->kind, about->namespace, about->name); }

static char *state_of(const Object *about, const char *reason, const char *message) {
    return g_strjoin("\n", about->uid, reason, message, NULL);
}

/* Notes the state, and returns whether it is new. */
static bool note(Actor *actor, const Object *about, const char *reason, const char *message) {
    char *subject = subject_of(about), *state = state_of(about, reason, message);
    HOLD(&actor->lock);
    bool is_new = g_strcmp0(g_hash_table_lookup(actor->reported, subject), state) != 0;
    g_hash_table_replace(actor->reported, subject, state);
    return is_new;
}

bool actor_has_reported(Actor *actor, const Object *about, const Plan *plan) {
    g_autofree char *subject = subject_of(about);
    g_autofree char *state = state_of(about, reason_name(plan->reason), plan->message);
    HOLD(&actor->lock);
    return g_strcmp0(g_hash_table_lookup(actor->reported, subject), state) == 0;
}

void actor_forget(Actor *actor, Kind kind, const char *namespace, const char *name) {
    g_autofree char *subject = resource_subject(kind, namespace, name);
    HOLD(&actor->lock);
    g_hash_table_remove(actor->reported, subject);
}

/* An Event that fails holds up no work. */
static bool emit(Actor *actor, const Event *event) {
    g_autoptr(GError) error = NULL;
    if (actor->clusters->policy.observe || event_emit(actor->clusters->control, event, loop_fence(actor->loop), &error))
        return true;
    g_autofree char *subject = subject_of(event->about);
    log_line(kube_error_is(error, KUBE_ERROR_STOPPED) ? LOG_DEBUG : LOG_WARN, subject, "EventFailed", "%s",
             error->message);
    return kube_error_is_refusal(error);
}

void actor_report(Actor *actor, const Object *about, const char *reason, bool warning, const char *message) {
    if (!note(actor, about, reason, message))
        return;
    g_autofree char *subject = subject_of(about);
    log_line(warning ? LOG_WARN : LOG_INFO, subject, reason, "%s", message);
    if (!emit(actor, &(Event){.about = about, .reason = reason, .message = message, .warning = warning}))
        actor_forget(actor, about->kind, about->namespace, about->name); /* the next reconcile tries again */
}

static void report_state(Actor *actor, const Object *about, const Plan *plan) {
    Tone tone = reason_tone(plan->reason);
    if (tone == TONE_QUIET)
        actor_forget(actor, about->kind, about->namespace, about->name);
    else
        actor_report(actor, about, reason_name(plan->reason), tone == TONE_HOLD, plan->message);
}

static bool send_write(Actor *actor, const Write *write, GError **error) {
    return kube_write(clusters_client_for(actor->clusters, write->kind), write,
                      &(WriteOptions){.fence = loop_fence(actor->loop)}, error);
}

/* A pod that cannot be evicted stops neither the other evictions nor the drain's clock. A disruption budget
 * that says "not now" is the normal case; anything else is reported in place of the drain. */
static void evict(Actor *actor, const Object *about, const Plan *plan) {
    g_autoptr(GError) first = NULL;
    for (guint i = 0; i < plan->writes->len; i++) {
        g_autoptr(GError) error = NULL;
        if (!send_write(actor, plan->writes->pdata[i], &error) && !first &&
            !kube_error_is(error, KUBE_ERROR_THROTTLED) && !kube_error_is(error, KUBE_ERROR_NOT_FOUND) &&
            !kube_error_is(error, KUBE_ERROR_CONFLICT))
            first = g_steal_pointer(&error);
    }
    if (first)
        actor_report(actor, about, reason_name(REASON_REQUEST_FAILED), true, first->message);
    else
        report_state(actor, about, plan);
}

static bool act(Actor *actor, const Object *about, const Plan *plan, GError **error) {
    const char *reason = reason_name(plan->reason);
    if (!send_write(actor, plan->writes->pdata[0], error))
        return false;
    g_autofree char *subject = subject_of(about);
    log_line(plan->reason == REASON_STAMPED && about->kind == KIND_MACHINE ? LOG_DEBUG : LOG_INFO, subject, reason,
             "%s", plan->message);
    metrics_add(METRIC_ACTIONS, LABELS(reason), 1);
    if (reason_tone(plan->reason) == TONE_ACTION)
        emit(actor, &(Event){.about = about,
                             .reason = reason,
                             .message = plan->message,
                             .warning = plan->reason == REASON_RELEASED,
                             .occasion = about->resource_version});
    return true;
}

static void pretend(Actor *actor, const Object *about, const Plan *plan) {
    g_autofree char *subject = subject_of(about);
    if (note(actor, about, reason_name(plan->reason), plan->message))
        log_line(LOG_INFO, subject, reason_name(plan->reason), "observe mode, would be done: %s. %s", plan->message,
                 plan->next ? plan->next : "");
}

bool actor_advances(const Actor *actor, const Plan *plan) {
    return plan->writes && plan->reason != REASON_DRAINING && !actor->clusters->policy.observe;
}

bool actor_apply(Actor *actor, const Object *about, const Plan *plan, GError **error) {
    if (actor_advances(actor, plan))
        return act(actor, about, plan, error);
    if (!plan->writes)
        report_state(actor, about, plan);
    else if (actor->clusters->policy.observe)
        pretend(actor, about, plan);
    else
        evict(actor, about, plan);
    return true;
}

void actor_schedule(const Plan *plan, Work *work) {
    if (plan->recheck_at)
        work->again_in = MAX(plan->recheck_at - g_get_real_time(), MILLISECOND);
}

bool actor_fail_to_settle(GError **error) {
    return kube_fail(error, KUBE_ERROR_FAILED, "not settled after %d steps; something undoes our writes", MAX_STEPS);
}
