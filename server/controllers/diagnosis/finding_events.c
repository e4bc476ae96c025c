#include "server/controllers/diagnosis/finding_events.h"

#include "handlers/base/hash.h"
#include "handlers/diagnosis/finding_event.h"
#include "server/base/log.h"
#include "server/base/steady_time.h"
#include "server/controllers/work.h"
#include "server/kube/events.h"

#include <string.h>

#define SETTLING (4 * SECOND) /* a finding has to be made twice, since two caches lag each other */
#define RECHECK (10 * SECOND)
#define RENEWAL (30 * MINUTE) /* the API server drops an Event an hour after its last write */
#define WARM_UP (30 * SECOND) /* a new leader needs this long to find again that MCM is down, or a drain blocked */
#define WRITES_AT_ONCE 100    /* then other work gets its turn */

typedef struct {
    bool is_stored;     /* the Event exists, and has its label */
    Hash told;          /* of the finding that it holds */
    gint64 written_at;  /* by steady_time_now() */
    gint64 found_since; /* monotonic; 0 when the finding has gone */
    bool is_found;      /* in this pass */
} Entry;

typedef struct {
    _Atomic FindingsState state;
    atomic_bool is_forgotten;

    /* The rest is for the shoot's reconcile alone. */
    GHashTable *entries; /* by the Event's name */
    gint64 listed_at;    /* monotonic; 0 until a first finding has made us list the Events */
    char *fault;
} FindingEvents;

/* One pass over a shoot's findings. */
typedef struct {
    Work *work;
    FindingEvents *events;
    int writes;
    bool has_unconfirmed; /* an earlier leader's Event may or may not still hold */
    bool is_behind;       /* a finding has no Event yet */
    GError *error;
} Pass;

static void events_init(void *events) {
    ((FindingEvents *)events)->entries = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
}

static void events_clear(void *data) {
    FindingEvents *events = data;
    g_hash_table_unref(events->entries);
    g_free(events->fault);
}

static bool events_are_dispensable(void *events) { return ((FindingEvents *)events)->state != FINDINGS_SOME; }

static const ShootDataType FINDING_EVENTS = {sizeof(FindingEvents), events_init, events_clear, events_are_dispensable};

FindingsState finding_events_state(Shoot *shoot) {
    return ((FindingEvents *)shoot_data(shoot, &FINDING_EVENTS))->state;
}

void finding_events_forget(Shoot *shoot) {
    FindingEvents *events = shoot_data(shoot, &FINDING_EVENTS);
    events->state = FINDINGS_UNTOLD;
    events->is_forgotten = true;
}

static Entry *entry_for(FindingEvents *events, const char *name) {
    Entry *entry = g_hash_table_lookup(events->entries, name);
    if (!entry)
        g_hash_table_insert(events->entries, g_strdup(name), entry = g_new0(Entry, 1));
    return entry;
}

static void adopt(void *events, void *view) {
    g_autoptr(FindingEvent) event = view;
    Entry *entry = entry_for(events, event->meta.name);
    entry->is_stored = true;
    entry->told = hash_of_text(event->finding);
    entry->written_at = event->written_at;
}

/* So that a restart writes nothing, and what an earlier leader has left can be withdrawn. */
static bool list_once(Pass *pass) {
    if (!pass->events->listed_at && kube_list_each(pass->work->client->control,
                                                   QUERY(KIND_EVENT, pass->work->namespace, .labels = FINDING_SELECTOR,
                                                         .parse = finding_event_parse),
                                                   adopt, pass->events, NULL, &pass->error))
        pass->events->listed_at = g_get_monotonic_time();
    return pass->events->listed_at;
}

/* `object` has the Event's name. Nobody else writes these Events, so a patch has no precondition. */
static bool send_write(Pass *pass, WriteVerb verb, const cJSON *object, GError **error) {
    g_autoptr(Write) write = write_create(KIND_EVENT, pass->work->namespace, cJSON_Duplicate(object, true));
    write->verb = verb;
    pass->writes++;
    return kube_write(pass->work->client->control, write, &(WriteOptions){.fence = &pass->work->loop->leads_until},
                      error);
}

static cJSON *build(const Object *about, const Finding *finding, const char *name, const char *encoded) {
    Event event = {about, reason_name(finding->plan.reason), finding->plan.message, .warning = true};
    cJSON *object = event_build(&event, name);
    json_set_text(object, RECORD_FINDING, "metadata", "labels", LABEL_RECORD);
    json_set_text(object, encoded, "metadata", "annotations", ANNOTATION_FINDING);
    if (finding->since)
        json_set_text(object, time_format(finding->since).text, "firstTimestamp");
    return object;
}

/* An Event may have expired, or still be there from an earlier finding, so the other verb is tried too. */
static bool store(Pass *pass, const Entry *entry, const cJSON *object) {
    g_autoptr(GError) failure = NULL;
    if (send_write(pass, entry->is_stored ? WRITE_PATCH : WRITE_CREATE, object, &failure))
        return true;
    if (!kube_error_is_conflict(failure))
        return pass_on(&failure, &pass->error);
    return send_write(pass, entry->is_stored ? WRITE_CREATE : WRITE_PATCH, object, &pass->error);
}

static void tell(Pass *pass, const Object *about, const Machine *machine, const Finding *finding) {
    g_autofree char *name = g_strdup_printf(KEEPER_NAME ".finding.%.32s", hash_of_text(about->uid).hex);
    Entry *entry = entry_for(pass->events, name);
    gint64 now = g_get_monotonic_time();
    entry->is_found = true;
    entry->found_since = entry->found_since ? entry->found_since : now;
    if (now < entry->found_since + SETTLING || pass->error || !list_once(pass)) {
        pass->is_behind = true;
        return;
    }
    g_autofree char *encoded = finding_event_encode(finding, machine);
    Hash hash = hash_of_text(encoded);
    bool is_news = !entry->is_stored || !g_str_equal(hash.hex, entry->told.hex);
    if (!is_news && steady_time_now() < entry->written_at + RENEWAL)
        return;
    g_autoptr(cJSON) object = build(about, finding, name, encoded);
    if (pass->writes >= WRITES_AT_ONCE || !store(pass, entry, object)) {
        pass->is_behind = true;
        return;
    }
    entry->is_stored = true;
    entry->told = hash;
    entry->written_at = steady_time_now();
    g_autofree char *subject = resource_subject(about->kind, about->namespace, about->name);
    if (is_news)
        log_line(LOG_WARN, subject, reason_name(finding->plan.reason), "%s", finding->plan.message);
}

/* The Event stays, as the story of what happened, and only loses its label. Returns whether the entry can go. */
static gboolean withdraw(void *name, void *value, void *data) {
    Entry *entry = value;
    Pass *pass = data;
    bool is_found = entry->is_found;
    entry->is_found = false;
    if (is_found || !entry->is_stored)
        return !is_found;
    bool may_be_found_again = !entry->found_since && g_get_monotonic_time() < pass->events->listed_at + WARM_UP;
    pass->has_unconfirmed |= may_be_found_again;
    if (may_be_found_again || pass->error || pass->writes >= WRITES_AT_ONCE)
        return false;
    g_autoptr(cJSON) patch = cJSON_CreateObject();
    json_set_text(patch, name, "metadata", "name");
    json_set(patch, cJSON_CreateNull(), "metadata", "labels", LABEL_RECORD);
    g_autoptr(GError) failure = NULL;
    return send_write(pass, WRITE_PATCH, patch, &failure) || kube_error_is(failure, KUBE_ERROR_NOT_FOUND) ||
           pass_on(&failure, &pass->error);
}

static void tell_all(Pass *pass, const Examination *examination) {
    EACH (const Pool, pool, examination->pools)
        if (pool->finding.plan.reason)
            tell(pass, &pool->group->meta, NULL, &pool->finding);
    EACH (const Examined, one, examination->examined)
        if (one->finding && one->finding->plan.message)
            tell(pass, &one->machine->meta, one->machine, one->finding);
    EACH (const NodeFinding, node, examination->nodes_left_behind)
        tell(pass, &(Object){.kind = KIND_NODE, .namespace = node->namespace, .name = node->name, .uid = node->uid},
             NULL, &node->finding);
}

bool finding_events_reconcile(Work *work, const Examination *examination, GError **error) {
    FindingEvents *events = shoot_data(work->shoot, &FINDING_EVENTS);
    if (atomic_exchange(&events->is_forgotten, false) || shoot_observes(work->shoot)) {
        g_hash_table_remove_all(events->entries);
        events->listed_at = 0;
        events->state = FINDINGS_UNTOLD;
    }
    if (shoot_observes(work->shoot))
        return true;
    Pass pass = {work, .events = events};
    tell_all(&pass, examination);
    g_hash_table_foreach_remove(events->entries, withdraw, &pass);
    bool has_entries = g_hash_table_size(events->entries) > 0;
    if (has_entries)
        work_again_in(work, pass.is_behind && !pass.error ? SETTLING + SECOND : RECHECK);

    /* A command takes "none" for "all is well", so that is not said before the Nodes have been looked at. */
    bool awaits_nodes =
        work->client->target && !store_is_filled(work->client->nodes) && work->shoot->state != SHOOT_HIBERNATED;
    if (pass.error || awaits_nodes || examination->is_incomplete || pass.has_unconfirmed ||
        (pass.is_behind && events->state == FINDINGS_UNTOLD))
        events->state = FINDINGS_UNTOLD;
    else
        events->state = has_entries && events->listed_at ? FINDINGS_SOME : FINDINGS_NONE;

    /* An instance without these rights, or in a namespace that is being deleted, goes on with all else. */
    g_autoptr(GError) failure = pass.error;
    if (!kube_error_is_refusal(failure))
        return pass_on(&failure, error);
    log_fault(&events->fault, work->namespace, "EventFailed", failure);
    return true;
}
