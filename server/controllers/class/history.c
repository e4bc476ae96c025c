#include "server/controllers/class/history.h"

#include "handlers/class/revisions.h"
#include "handlers/machine/triggers.h"
#include "server/base/steady_time.h"
#include "server/controllers/class/tracker.h"

typedef struct {
    ShootClient *client;
    Work *work;
    ShortText key;
    GPtrArray *revisions; /* those that become the pending */
    char *name;
    HistoryFacts facts;
} HistoryUpdate;

static void update_clear(HistoryUpdate *update) {
    g_ptr_array_unref(update->revisions);
    g_free(update->name);
    g_ptr_array_unref(update->facts.stored);
    g_array_unref(update->facts.found);
    g_array_unref(update->facts.pending);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(HistoryUpdate, update_clear)

static bool has_stand_in_in_use(const HistoryUpdate *update, ShortHash hash) {
    g_autofree char *digits = g_strdup_printf("%016" G_GINT64_MODIFIER "x", hash);
    return store_count(update->client->caches->machines, BY_CLASS, update->client->namespace,
                       snapshot_stand_in_name(digits).text, 1) > 0;
}

static bool has_machines(const HistoryUpdate *update) {
    const HistoryFacts *facts = &update->facts;
    bool found = store_count(update->client->caches->machines, BY_CLASS, facts->namespace, facts->class_name, 1) > 0;
    EACH (const History, history, facts->stored)
        for (size_t j = 0; j < history->count; j++)
            found |= has_stand_in_in_use(update, history->fingerprints[j]);
    for (guint i = 0; i < facts->found->len; i++)
        found |= has_stand_in_in_use(update, hash_shorten(g_array_index(facts->found, Revision, i).fingerprint.hex));
    return found;
}

static void add_found(HistoryUpdate *update, const Snapshot *snapshot) {
    if (!snapshot || snapshot->state != SNAPSHOT_SOUND)
        return;
    Revision found = {
        .time = snapshot->meta.created_at, .fingerprint = snapshot_fingerprint(snapshot), .source = SOURCE_SNAPSHOT};
    g_array_append_val(update->facts.found, found);
}

/* A snapshot names only the first class that had its content, so the class's Machines are asked too. */
static void find_snapshots(HistoryUpdate *update) {
    ShootClient *client = update->client;
    g_autoptr(GPtrArray) snapshots =
        store_find(client->caches->snapshots, SNAPSHOTS_BY_CLASS, client->policy.state_namespace,
                   snapshot_index_key(client->namespace, update->key.text).text);
    EACH (const Snapshot, snapshot, snapshots)
        add_found(update, snapshot);
    g_autoptr(GPtrArray) machines =
        store_find(client->caches->machines, BY_CLASS, client->namespace, update->work->name);
    g_autoptr(GHashTable) asked = g_hash_table_new(g_str_hash, g_str_equal);
    EACH (const Machine, machine, machines) {
        const char *fingerprint = machine->class_fingerprint;
        g_autoptr(Snapshot) snapshot = NULL;
        if (g_hash_table_add(asked, (char *)fingerprint) && shoot_recall_snapshot(client, fingerprint, &snapshot, NULL))
            add_found(update, snapshot);
    }
}

static char *choose_name(const HistoryUpdate *update, const MachineClass *class) {
    GPtrArray *revisions = update->revisions, *stored = update->facts.stored;
    if (class)
        return history_name(update->key.text, class->meta.uid);
    if (stored->len)
        return g_strdup(((const Object *)stored->pdata[0])->name);
    return history_name(update->key.text, revisions->len ? ((const Object *)revisions->pdata[0])->uid : "gone");
}

/* The cache may not have our own last write yet. */
static void recall_ours(HistoryUpdate *update) {
    ShootClient *client = update->client;
    GPtrArray *stored = update->facts.stored;
    History *ours = NULL;
    shoot_get(client, QUERY(KIND_HISTORY, client->policy.state_namespace, update->name), read_recent(), &ours, NULL);
    if (ours && !stored->len) /* or it has come and gone */
        work_again_in(update->work, LIVE_READS_KEPT);
    for (guint i = stored->len; i-- > 0;)
        if (g_str_equal(((const Object *)stored->pdata[i])->name, update->name))
            g_ptr_array_remove_index(stored, i);
    if (ours)
        g_ptr_array_add(stored, ours);
}

static void gather(HistoryUpdate *update, const MachineClass *class) {
    ShootClient *client = update->client;
    HistoryFacts *facts = &update->facts;
    update->key = machine_class_key(client->namespace, update->work->name);
    update->revisions = class_tracker_for_history(update->work->shoot, update->work->name, class);
    *facts = (HistoryFacts){.namespace = client->namespace,
                            .class_name = update->work->name,
                            .stored = store_find(client->caches->histories, HISTORIES_BY_KEY,
                                                 client->policy.state_namespace, update->key.text),
                            .found = revisions_new(),
                            .pending = revisions_new(),
                            .now = steady_time_now()};
    facts->name = update->name = choose_name(update, class);
    recall_ours(update);
    EACH (const MachineClass, state, update->revisions) {
        Revision revision = revision_of_class(state, facts->now);
        g_array_append_val(facts->pending, revision);
    }
    const Revision *latest = revisions_last(facts->pending);
    facts->pending_is_present = class && latest && g_str_equal(latest->fingerprint.hex, class->fingerprint.hex);
    if (!facts->stored->len || !((const History *)facts->stored->pdata[0])->count)
        find_snapshots(update);
    facts->in_use = class || has_machines(update);
}

static bool read_fully(HistoryUpdate *update, GError **error) {
    GPtrArray *stored = update->facts.stored;
    for (guint i = stored->len; i-- > 0;) {
        g_autoptr(Object) known = g_ptr_array_steal_index(stored, i);
        History *history = NULL;
        if (!kube_get(update->client->control,
                      QUERY(KIND_HISTORY, known->namespace, known->name, .parse = history_parse_fully), &history,
                      error))
            return false;
        if (history)
            g_ptr_array_add(stored, history);
    }
    return true;
}

/* The latest writer in managedFields may have set no more than a label. Who owns a changed field is the author. */
static void find_author(HistoryUpdate *update) {
    ShootClient *client = update->client;
    GArray *pending = update->facts.pending;
    g_autoptr(GArray) noted = revisions_merge(update->facts.stored);
    Revision *last = pending->len ? &g_array_index(pending, Revision, pending->len - 1) : NULL;
    const Revision *before = pending->len > 1 ? last - 1 : revisions_last(noted);
    if (!last || !before || last->source == SOURCE_WEBHOOK ||
        g_str_equal(last->fingerprint.hex, before->fingerprint.hex))
        return;
    g_autofree char *name = snapshot_name(client->namespace, before->fingerprint.hex);
    g_autoptr(Snapshot) snapshot = NULL;
    g_autoptr(WholeObject) class = NULL;
    kube_get(client->control, QUERY(KIND_SNAPSHOT, client->policy.state_namespace, name, .parse = snapshot_parse_fully),
             &snapshot, NULL);
    kube_get(client->control,
             QUERY(KIND_MACHINE_CLASS, client->namespace, update->work->name, .parse = whole_object_parse), &class,
             NULL);
    if (snapshot && class && snapshot->state == SNAPSHOT_SOUND)
        revisions_attribute(last, snapshot->content, json_trusted(class->json), update->facts.now);
}

/* The event of a write brings the history back, for whatever is left to do. */
static bool write_history(HistoryUpdate *update, Plan *plan, GError **error) {
    ShootClient *client = update->client;
    if (!read_fully(update, error))
        return false;
    find_author(update);
    revisions_decide(&update->facts, &client->policy, plan);
    if (!plan->write)
        return true;
    Object about = {.kind = KIND_HISTORY, .namespace = plan->write->namespace, .name = plan->write->name, .uid = ""};
    g_autoptr(GError) failure = NULL;
    return work_apply(update->work, &about, plan, &failure) ||
           kube_error_is(failure, KUBE_ERROR_NAMESPACE_TERMINATING) || pass_on(&failure, error);
}

static bool reconcile(Work *work, GError **error) {
    if (!caches_know_history(work->loop->caches) || !text_is_object_name(work->name))
        return true;
    g_autoptr(MachineClass) class = shoot_recall(work->client, KIND_MACHINE_CLASS, work->name);
    g_auto(HistoryUpdate) update = {.client = work->client, .work = work};
    gather(&update, class);
    if (class && !update.revisions->len) /* a stand-in, or the class controller has yet to get to it */
        return true;

    g_auto(Plan) plan = {0};
    if (!revisions_are_settled(&update.facts, &work->client->policy, &plan) && !write_history(&update, &plan, error))
        return false;
    if (plan.recheck_at)
        work_again_in(work, plan.recheck_at - steady_time_now());
    class_tracker_forget(work->shoot, work->name, update.revisions);
    return true;
}

void history_enqueue_if_lost(Loop *loop, const char *namespace, const char *class_name, const char *reason) {
    g_autoptr(MachineClass) class = store_get(loop->caches->classes, namespace, class_name);
    if (!class)
        loop_enqueue(loop, &history_controller, namespace, class_name, reason);
}

static void enqueue_all(Loop *loop, const char *namespace, const char *reason) {
    EACH_OF (const History, history, store_in(loop->caches->histories, namespace))
        history_enqueue_if_lost(loop, history->class_namespace, history->class_name, reason);
    EACH_OF (const Machine, machine, store_in(loop->caches->machines, namespace))
        history_enqueue_if_lost(loop, machine->meta.namespace, machine_own_class(machine), reason);
}

static void enqueue_at_count(Loop *loop, const Machine *machine, size_t count, const char *reason) {
    if (machine &&
        store_count(loop->caches->machines, BY_CLASS, machine->meta.namespace, machine->class_name, 2) == count)
        history_enqueue_if_lost(loop, machine->meta.namespace, machine_own_class(machine), reason);
}

/* A lost class's history lasts while it has Machines, so the first and the last of them matter. */
static void on_machine(Loop *loop, const Machine *old, const Machine *now) {
    const char *reason = !old || !now || TEXT_DIFFERS(class_name) ? trigger_of_machine(old, now) : NULL;
    if (!reason)
        return;
    enqueue_at_count(loop, old, 0, reason);
    enqueue_at_count(loop, now, 1, reason);
}

static void on_history(Loop *loop, const History *old, const History *now) {
    const History *history = now ? now : old;
    loop_enqueue(loop, &history_controller, history->class_namespace, history->class_name, "history");
}

/* In the last lane, since a first start writes one for each class. */
const Controller history_controller = {"history",
                                       LANE_DELETIONS,
                                       .serves_shoots = true,
                                       .reconcile = reconcile,
                                       .enqueue_all = enqueue_all,
                                       .on_machine = on_machine,
                                       .on_history = on_history};
