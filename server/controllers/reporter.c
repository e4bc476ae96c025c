#include "server/controllers/reporter.h"

#include "server/base/log.h"
#include "server/base/metrics.h"
#include "server/kube/events.h"

#include <string.h>

#define SHORT_WAIT (10 * SECOND) /* not worth an Event, least of all for each Machine of a pool */

typedef struct {
    char *state;  /* NULL after a step */
    gint64 since; /* monotonic */
    bool event_is_due;
    bool stepped; /* this process has changed the object, so what follows cannot have been said before it began */
} Note;

static void note_free(void *note) {
    g_free(((Note *)note)->state);
    g_free(note);
}

void reporter_init(Reporter *reporter, const _Atomic gint64 *fence, const char *namespace) {
    *reporter = (Reporter){.fence = fence, .notes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, note_free)};
    for (Reason reason = 0; reason < REASON_COUNT && *namespace; reason++)
        if (reason_severity(reason) == SEVERITY_ACTION)
            metrics_add_for_shoot(METRIC_ACTIONS, LABELS(namespace, reason_name(reason)), 0);
}

void reporter_clear(Reporter *reporter) { g_hash_table_unref(reporter->notes); }

static char *subject_of(const Object *about) { return resource_subject(about->kind, about->namespace, about->name); }

static char *state_of(const Object *about, Reason reason, const char *message) {
    return g_strjoin("\n", about->uid, reason_name(reason), message, NULL);
}

/* Under the lock. */
static Note *note_on(Reporter *reporter, const char *subject) {
    Note *note = g_hash_table_lookup(reporter->notes, subject);
    if (!note) {
        note = g_new0(Note, 1);
        g_hash_table_insert(reporter->notes, g_strdup(subject), note);
    }
    return note;
}

typedef struct {
    bool is_new, send, may_exist;
    gint64 held_for;
} StateChange;

/* Notes the state, and claims its Event if that has been due for `delay`. */
static StateChange note_state(Reporter *reporter, const char *subject, const char *state, gint64 delay) {
    gint64 now = g_get_monotonic_time();
    HOLD(&reporter->lock);
    Note *note = note_on(reporter, subject);
    StateChange change = {.is_new = g_strcmp0(note->state, state) != 0, .may_exist = !note->stepped};
    if (change.is_new) {
        g_free(note->state);
        *note = (Note){.state = g_strdup(state), .since = now, .event_is_due = true, .stepped = note->stepped};
    }
    if (note->event_is_due)
        change.held_for = MAX(note->since + delay - now, 0);
    change.send = note->event_is_due && !change.held_for;
    note->event_is_due &= !change.send;
    return change;
}

static void note_step(Reporter *reporter, const char *subject) {
    HOLD(&reporter->lock);
    Note *note = note_on(reporter, subject);
    g_clear_pointer(&note->state, g_free);
    note->stepped = true;
}

static void note_event_lost(Reporter *reporter, const char *subject) {
    HOLD(&reporter->lock);
    note_on(reporter, subject)->event_is_due = true;
}

bool reporter_has_told(Reporter *reporter, const Object *about, const Plan *plan) {
    g_autofree char *subject = subject_of(about);
    g_autofree char *state = state_of(about, plan->reason, plan->message);
    HOLD(&reporter->lock);
    const Note *note = g_hash_table_lookup(reporter->notes, subject);
    return note && g_strcmp0(note->state, state) == 0;
}

void reporter_forget(Reporter *reporter, Kind kind, const char *namespace, const char *name) {
    g_autofree char *subject = resource_subject(kind, namespace, name);
    HOLD(&reporter->lock);
    g_hash_table_remove(reporter->notes, subject);
}

static gboolean is_in_namespace(void *subject, G_GNUC_UNUSED void *note, void *between_slashes) {
    const char *slash = strchr(subject, '/');
    return slash && g_str_has_prefix(slash, between_slashes);
}

void reporter_forget_namespace(Reporter *reporter, const char *namespace) {
    g_autofree char *between_slashes = g_strconcat("/", namespace, "/", NULL);
    HOLD(&reporter->lock);
    g_hash_table_foreach_remove(reporter->notes, is_in_namespace, between_slashes);
}

/* An Event that fails holds up no work. False when another attempt may do better. */
static bool emit(Reporter *reporter, const Shoot *shoot, const char *subject, const Event *event) {
    g_autoptr(GError) error = NULL;
    if (event_emit(shoot->client.control, event, reporter->fence, &error))
        return true;
    log_line(kube_error_is(error, KUBE_ERROR_STOPPED) ? LOG_DEBUG : LOG_WARN, subject, "EventFailed", "%s",
             error->message);
    return kube_error_is_refusal(error);
}

gint64 reporter_tell_state(Reporter *reporter, const Shoot *shoot, const Object *about, Reason reason,
                           const char *message) {
    Severity severity = reason_severity(reason);
    if (severity == SEVERITY_QUIET) {
        reporter_forget(reporter, about->kind, about->namespace, about->name);
        return 0;
    }
    g_autofree char *subject = subject_of(about);
    g_autofree char *state = state_of(about, reason, message);
    StateChange change = note_state(reporter, subject, state, severity == SEVERITY_WAIT ? SHORT_WAIT : 0);
    bool warns = severity == SEVERITY_HOLD || severity == SEVERITY_CAUTION;
    if (change.is_new)
        log_line(warns ? LOG_WARN : LOG_INFO, subject, reason_name(reason), "%s", message);
    if (shoot_observes(shoot))
        return 0;
    Event event = {.about = about,
                   .reason = reason_name(reason),
                   .message = message,
                   .warning = warns,
                   .may_exist = change.may_exist};
    if (change.send && !emit(reporter, shoot, subject, &event))
        note_event_lost(reporter, subject); /* the next reconcile tries again */
    return change.held_for;
}

void reporter_tell_step(Reporter *reporter, const Shoot *shoot, const Object *about, const Plan *plan) {
    const char *reason = reason_name(plan->reason);
    g_autofree char *subject = subject_of(about);
    log_line(plan->reason == REASON_STAMPED && about->kind == KIND_MACHINE ? LOG_DEBUG : LOG_INFO, subject, reason,
             "%s", plan->message);
    metrics_add_for_shoot(METRIC_ACTIONS, LABELS(shoot->namespace, reason), 1);
    if (reason_severity(plan->reason) != SEVERITY_ACTION)
        return;
    note_step(reporter, subject);
    emit(reporter, shoot, subject,
         &(Event){.about = about,
                  .reason = reason,
                  .message = plan->message,
                  .warning = plan->reason == REASON_RELEASED || plan->reason == REASON_RECLAIM_FAILED ||
                             plan->reason == REASON_EARLIER_SNAPSHOT_USED,
                  .occasion = about->resource_version});
}

void reporter_tell_skipped_step(Reporter *reporter, const Object *about, const Plan *plan) {
    g_autofree char *subject = subject_of(about);
    g_autofree char *state = state_of(about, plan->reason, plan->message);
    if (note_state(reporter, subject, state, 0).is_new)
        log_line(LOG_INFO, subject, reason_name(plan->reason), "observe mode, would be done: %s. %s", plan->message,
                 plan->next ? plan->next : "");
}
