#include "server/controllers/journal/controller.h"

#include "handlers/journal/entries.h"
#include "handlers/journal/merge.h"
#include "handlers/records/records.h"
#include "server/base/log.h"
#include "server/base/steady_time.h"
#include "server/controllers/work.h"

#define BATCH_DELAY (2 * SECOND) /* one write serves a burst */
#define BETWEEN_WRITES (10 * SECOND)
#define AFTER_REFUSAL MINUTE
#define REQUEST_TIMEOUT (10 * SECOND) /* other journals wait for the writer's place */
#define FLUSH_TIMEOUT (2 * SECOND)
#define KEPT_FOR_NEXT_LEADER (5 * MINUTE) /* at least; the next resync drops it */

static JournalBuffer *buffer_of(Loop *loop) { return loop_state(loop, &journal_controller); }

static void enqueue(Loop *loop, const char *namespace, gint64 delay, const char *reason) {
    loop_enqueue_after(loop, &journal_controller, namespace, "", delay, reason);
}

static void add(Loop *loop, const char *namespace, JournalEntry *entry) {
    if (entry && journal_buffer_add(buffer_of(loop), namespace, entry))
        enqueue(loop, namespace, BATCH_DELAY, "entry");
}

/* Its Event is about the ConfigMap, whether or not that exists. */
G_GNUC_PRINTF(3, 4) static void report(Work *work, const char *name, const char *format, ...) {
    FORMAT_ARGUMENTS(message, format);
    const char *namespace = work->client->policy.state_namespace;
    Object about = {.kind = KIND_JOURNAL, .namespace = namespace, .name = name, .uid = ""};
    work_report(work, &about, REASON_JOURNAL_INCOMPLETE, message);
}

static bool store(Work *work, const char *name, const JournalBatch *batch, GError **error) {
    const Policy *policy = &work->client->policy;
    g_autoptr(Journal) stored = NULL;
    if (!kube_get(work->loop->control, QUERY(KIND_JOURNAL, policy->state_namespace, name, .timeout = REQUEST_TIMEOUT),
                  &stored, error))
        return false;
    if (stored && stored->has_newer_format) {
        report(work, name, "Nothing is added to %s, since a later version has written it", name);
        return true;
    }
    guint damaged;
    g_autoptr(GPtrArray) entries = journal_entries(stored, &damaged);
    journal_merge(entries, batch->entries);
    journal_trim(entries, steady_time_now() - policy->history_retention, MAX_JOURNAL);
    g_autoptr(Write) write = journal_write(stored, policy, entries);
    if (write && !kube_write(work->loop->control, write,
                             &(WriteOptions){&work->loop->leads_until, .timeout = REQUEST_TIMEOUT}, error))
        return false;
    g_autofree char *subject = resource_subject(KIND_JOURNAL, policy->state_namespace, name);
    log_line(LOG_DEBUG, subject, reason_name(REASON_JOURNAL_SAVED), "It has %u entries", entries->len);
    if (damaged)
        report(work, name, "%s was damaged: %u of its lines were no entries, and are dropped", name, damaged);
    else if (batch->dropped)
        report(work, name, "%s lacks %u entries, which came faster than they could be written", name, batch->dropped);
    else
        reporter_forget(&work->loop->reporter, KIND_JOURNAL, policy->state_namespace, name);
    return true;
}

static bool reconcile(Work *work, GError **error) {
    JournalBuffer *buffer = buffer_of(work->loop);
    JournalBatch batch = journal_buffer_begin(buffer, work->namespace, g_get_monotonic_time());
    if (batch.wait)
        work_again_in(work, batch.wait);
    if (!batch.entries)
        return true;
    g_autofree char *name = journal_name(work->namespace);
    g_autoptr(GError) failure = NULL;
    bool done = shoot_observes(work->shoot) || store(work, name, &batch, &failure) ||
                kube_error_is(failure, KUBE_ERROR_NAMESPACE_TERMINATING);
    bool is_refused = !done && kube_error_is_refusal(failure);
    if (is_refused)
        report(work, name, "New entries wait in memory: %s", failure->message);
    gint64 pause = is_refused ? AFTER_REFUSAL : BETWEEN_WRITES;
    if (journal_buffer_end(buffer, work->namespace, &batch, done, g_get_monotonic_time() + pause))
        work_again_in(work, 0); /* to learn how long it has to wait */
    return done || is_refused || pass_on(&failure, error);
}

static MachineGroup *find_group(Store *store, const char *namespace, const char *name) {
    return *name ? store_get(store, namespace, name) : NULL;
}

static void count_others(const Caches *caches, EndFacts *facts) {
    const Machine *machine = facts->old;
    const MachineGroup *set = facts->set;
    gint64 deleted_at = facts->now ? facts->now->meta.deleted_at : facts->time;
    EACH_OF (const MachineGroup, other, store_in(caches->sets, machine->meta.namespace))
        facts->has_newer_set |=
            *set->deployment && g_str_equal(other->deployment, set->deployment) && other->revision > set->revision;
    EACH_OF (const Machine, other, store_find(caches->machines, BY_CLASS, machine->meta.namespace, machine->class_name))
        facts->others_in_set +=
            !other->meta.deleted_at && other->meta.created_at < deleted_at && g_str_equal(other->set, machine->set);
}

static void on_machine(Loop *loop, const Machine *old, const Machine *now) {
    now = old && now && TEXT_DIFFERS(meta.uid) ? NULL : now;
    if (!old || !journal_concerns(old, now) || !registry_serves(loop->registry, old->meta.namespace))
        return;
    const char *namespace = old->meta.namespace;
    g_autoptr(Shoot) shoot = registry_get(loop->registry, namespace);
    if (shoot_observes(shoot))
        return;
    g_autoptr(MachineGroup) set = find_group(loop->caches->sets, namespace, old->set);
    g_autoptr(MachineGroup) deployment = find_group(loop->caches->deployments, namespace, set ? set->deployment : "");
    g_autoptr(Node) node = store_get(shoot->client.nodes, "", old->node_name);
    EndFacts facts = {old,
                      now,
                      set,
                      deployment,
                      node,
                      .time = steady_time_now(),
                      .is_migrating = shoot->is_migrating || records_shows_migration(old, loop->policy)};
    if (set && !old->meta.deleted_at)
        count_others(loop->caches, &facts);
    add(loop, namespace, journal_entry_of_end(&facts));
}

static Object machine_of(const Record *record) {
    return (Object){.kind = KIND_MACHINE,
                    .namespace = record->machine_namespace,
                    .name = record->machine,
                    .uid = record->machine_uid};
}

/* What happens to a record is a part of its Machine's story. */
static void on_action(Loop *loop, const Object *about, Reason reason, const char *message) {
    if (!journal_takes_step(reason))
        return;
    Object machine = about->kind == KIND_RECORD ? machine_of((const Record *)about) : (Object){0};
    const Object *subject = machine.name ? &machine : about;
    const char *owner = about->kind == KIND_MACHINE ? ((const Machine *)about)->set : "";
    g_autoptr(MachineGroup) set = find_group(loop->caches->sets, subject->namespace, owner);
    const char *pool = set && *set->deployment ? set->deployment : owner;
    ActionFacts facts = {subject, resource_of(subject->kind)->kind, pool, reason, message, steady_time_now()};
    add(loop, subject->namespace, journal_entry_of_action(&facts));
}

/* The namespace of a shoot that has gone is never reconciled, so its entries have to run out. */
static void enqueue_all(Loop *loop, const char *namespace, const char *reason) {
    gint64 kept = loop_leads(loop) ? MIN(loop->policy->history_retention, DAY) : KEPT_FOR_NEXT_LEADER;
    EACH_OF (const char, name, journal_buffer_prune(buffer_of(loop), steady_time_now() - kept, g_get_monotonic_time()))
        if (!*namespace || g_str_equal(name, namespace))
            enqueue(loop, name, BATCH_DELAY, reason);
}

void journal_flush(Loop *loop) {
    JournalBuffer *buffer = buffer_of(loop);
    if (!loop_leads(loop))
        return;
    journal_buffer_close(buffer);
    EACH_OF (const char, name, journal_buffer_prune(buffer, 0, 0))
        enqueue(loop, name, 0, "stop");
    journal_buffer_await_empty(buffer, g_get_monotonic_time() + FLUSH_TIMEOUT);
}

const Controller journal_controller = {"journal",
                                       LANE_DELETIONS,
                                       .serves_shoots = true,
                                       .reconcile = reconcile,
                                       .enqueue_all = enqueue_all,
                                       .on_machine = on_machine,
                                       .on_action = on_action};
