/* Keeps a class's history. It has a key of its own, so that no wake waits for it. */
#include "handlers/reconcile/revisions.h"
#include "server/controllers/keeper.h"

typedef struct {
    Keeper *keeper;
    Shoot *shoot;
    Work *work;
    ShortText key;
    GPtrArray *sightings; /* those that become the news */
    char *name;
    HistoryFacts facts;
} Chronicle;

static void chronicle_clear(Chronicle *chronicle) {
    g_ptr_array_unref(chronicle->sightings);
    g_free(chronicle->name);
    g_ptr_array_unref(chronicle->facts.stored);
    g_array_unref(chronicle->facts.found);
    g_array_unref(chronicle->facts.news);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Chronicle, chronicle_clear)

/* Without sightings, as when a term begins, the news is the edition, unless the class has moved on from it. */
static GPtrArray *settled_sightings(Shoot *shoot, const char *name, const MachineClass *class) {
    g_auto(Edition) edition = ledger_edition(&shoot->ledger, class);
    guint settled;
    GPtrArray *sightings = ledger_sightings(&shoot->ledger, name, &settled);
    if (!sightings->len && edition.class && g_str_equal(edition.class->fingerprint.hex, class->fingerprint.hex))
        g_ptr_array_add(sightings, object_ref(edition.class));
    else
        g_ptr_array_set_size(sightings, (int)settled);
    return sightings;
}

static bool has_stand_in_in_use(const Chronicle *chronicle, Mark mark) {
    g_autofree char *digits = g_strdup_printf("%016" G_GINT64_MODIFIER "x", mark);
    return store_count(chronicle->keeper->caches->machines, BY_CLASS, chronicle->shoot->namespace,
                       snapshot_stand_in_name(digits).text, 1) > 0;
}

static bool has_machines(const Chronicle *chronicle) {
    const HistoryFacts *facts = &chronicle->facts;
    bool found = store_count(chronicle->keeper->caches->machines, BY_CLASS, facts->namespace, facts->class_name, 1) > 0;
    for (guint i = 0; i < facts->stored->len; i++) {
        const History *history = facts->stored->pdata[i];
        for (size_t j = 0; j < history->count; j++)
            found |= has_stand_in_in_use(chronicle, history->marks[j]);
    }
    for (guint i = 0; i < facts->found->len; i++)
        found |= has_stand_in_in_use(chronicle, hash_mark(g_array_index(facts->found, Revision, i).fingerprint.hex));
    return found;
}

static void add_found(Chronicle *chronicle, const Snapshot *snapshot) {
    if (!snapshot || snapshot->state != SNAPSHOT_SOUND)
        return;
    Revision found = {
        .time = snapshot->meta.created_at, .fingerprint = snapshot_fingerprint(snapshot), .witness = WITNESS_SNAPSHOT};
    g_array_append_val(chronicle->facts.found, found);
}

/* A snapshot names only the first class that had its content, so the class's Machines are asked too. */
static void find_snapshots(Chronicle *chronicle) {
    Shoot *shoot = chronicle->shoot;
    g_autoptr(GPtrArray) snapshots =
        store_find(shoot->caches->snapshots, SNAPSHOTS_BY_SHELF, shoot->policy.state_namespace,
                   snapshot_shelf(shoot->namespace, chronicle->key.text).text);
    for (guint i = 0; i < snapshots->len; i++)
        add_found(chronicle, snapshots->pdata[i]);
    g_autoptr(GPtrArray) machines =
        store_find(shoot->caches->machines, BY_CLASS, shoot->namespace, chronicle->work->name);
    g_autoptr(GHashTable) asked = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < machines->len; i++) {
        const char *fingerprint = ((const Machine *)machines->pdata[i])->class_fingerprint;
        g_autoptr(Snapshot) snapshot = NULL;
        if (g_hash_table_add(asked, (char *)fingerprint) && shoot_recall_snapshot(shoot, fingerprint, &snapshot, NULL))
            add_found(chronicle, snapshot);
    }
}

static char *choose_name(const Chronicle *chronicle, const MachineClass *class) {
    GPtrArray *sightings = chronicle->sightings, *stored = chronicle->facts.stored;
    if (class)
        return history_name(chronicle->key.text, class->meta.uid);
    if (stored->len)
        return g_strdup(((const Object *)stored->pdata[0])->name);
    return history_name(chronicle->key.text, sightings->len ? ((const Object *)sightings->pdata[0])->uid : "gone");
}

/* The cache may not have our own last write yet. */
static void recall_ours(Chronicle *chronicle) {
    Shoot *shoot = chronicle->shoot;
    GPtrArray *stored = chronicle->facts.stored;
    History *ours = NULL;
    shoot_get(shoot, QUERY(KIND_HISTORY, shoot->policy.state_namespace, chronicle->name),
              &(Look){.not_before = g_get_monotonic_time() - READINGS_KEPT}, &ours, NULL);
    if (ours && !stored->len) /* or it has come and gone */
        work_again_in(chronicle->work, READINGS_KEPT);
    for (guint i = stored->len; i-- > 0;)
        if (g_str_equal(((const Object *)stored->pdata[i])->name, chronicle->name))
            g_ptr_array_remove_index(stored, i);
    if (ours)
        g_ptr_array_add(stored, ours);
}

static void gather(Chronicle *chronicle, const MachineClass *class) {
    Shoot *shoot = chronicle->shoot;
    HistoryFacts *facts = &chronicle->facts;
    chronicle->key = machine_class_key(shoot->namespace, chronicle->work->name);
    chronicle->sightings = settled_sightings(shoot, chronicle->work->name, class);
    *facts = (HistoryFacts){.namespace = shoot->namespace,
                            .class_name = chronicle->work->name,
                            .stored = store_find(shoot->caches->histories, HISTORIES_BY_KEY,
                                                 shoot->policy.state_namespace, chronicle->key.text),
                            .found = revisions_new(),
                            .news = revisions_new(),
                            .now = g_get_real_time()};
    facts->name = chronicle->name = choose_name(chronicle, class);
    recall_ours(chronicle);
    for (guint i = 0; i < chronicle->sightings->len; i++) {
        Revision revision = revision_of_class(chronicle->sightings->pdata[i], facts->now);
        g_array_append_val(facts->news, revision);
    }
    const Revision *latest = revisions_last(facts->news);
    facts->news_is_present = class && latest && g_str_equal(latest->fingerprint.hex, class->fingerprint.hex);
    if (!facts->stored->len || !((const History *)facts->stored->pdata[0])->count)
        find_snapshots(chronicle);
    facts->in_use = class || has_machines(chronicle);
}

static bool read_fully(Chronicle *chronicle, GError **error) {
    GPtrArray *stored = chronicle->facts.stored;
    for (guint i = stored->len; i-- > 0;) {
        g_autoptr(Object) known = g_ptr_array_steal_index(stored, i);
        History *history = NULL;
        if (!kube_get(chronicle->shoot->control,
                      QUERY(KIND_HISTORY, known->namespace, known->name, .parse = history_parse_fully), &history,
                      error))
            return false;
        if (history)
            g_ptr_array_add(stored, history);
    }
    return true;
}

/* The latest writer in managedFields may have set no more than a label. Who owns a changed field is the author. */
static void find_author(Chronicle *chronicle) {
    Shoot *shoot = chronicle->shoot;
    GArray *news = chronicle->facts.news;
    g_autoptr(GArray) noted = revisions_merge(chronicle->facts.stored);
    Revision *last = news->len ? &g_array_index(news, Revision, news->len - 1) : NULL;
    const Revision *before = news->len > 1 ? last - 1 : revisions_last(noted);
    if (!last || !before || last->witness == WITNESS_WEBHOOK ||
        g_str_equal(last->fingerprint.hex, before->fingerprint.hex))
        return;
    g_autofree char *name = snapshot_name(shoot->namespace, before->fingerprint.hex);
    g_autoptr(Snapshot) snapshot = NULL;
    g_autoptr(WholeObject) class = NULL;
    kube_get(shoot->control, QUERY(KIND_SNAPSHOT, shoot->policy.state_namespace, name, .parse = snapshot_parse_fully),
             &snapshot, NULL);
    kube_get(shoot->control,
             QUERY(KIND_MACHINE_CLASS, shoot->namespace, chronicle->work->name, .parse = whole_object_parse), &class,
             NULL);
    if (snapshot && class && snapshot->state == SNAPSHOT_SOUND)
        revisions_attribute(last, snapshot->content, json_trusted(class->json), chronicle->facts.now);
}

/* The event of a write brings the history back, for whatever is left to do. */
static bool write_history(Chronicle *chronicle, Plan *plan, GError **error) {
    Shoot *shoot = chronicle->shoot;
    if (!read_fully(chronicle, error))
        return false;
    find_author(chronicle);
    revisions_decide(&chronicle->facts, &shoot->policy, plan);
    if (!plan->write)
        return true;
    Object about = {.kind = KIND_HISTORY, .namespace = plan->write->namespace, .name = plan->write->name, .uid = ""};
    g_autoptr(GError) failure = NULL;
    if (actor_apply(chronicle->keeper->actor, shoot, &about, plan, chronicle->work, &failure) ||
        kube_error_is(failure, KUBE_ERROR_NAMESPACE_TERMINATING))
        return true;
    g_propagate_error(error, g_steal_pointer(&failure));
    return false;
}

bool history_reconcile(void *data, Work *work, GError **error) {
    Keeper *keeper = data;
    if (!caches_know_history(keeper->caches) || !text_is_object_name(work->name))
        return true;
    g_autoptr(Shoot) shoot = registry_get(keeper->actor->registry, work->namespace);
    g_autoptr(MachineClass) class = shoot_recall(shoot, KIND_MACHINE_CLASS, work->name);
    g_auto(Chronicle) chronicle = {.keeper = keeper, .shoot = shoot, .work = work};
    gather(&chronicle, class);
    if (class && !chronicle.sightings->len) /* a stand-in, or class.c has yet to get to it */
        return true;
    g_auto(Plan) plan = {0};
    if (!revisions_are_settled(&chronicle.facts, &shoot->policy, &plan) && !write_history(&chronicle, &plan, error))
        return false;
    if (plan.recheck_at)
        work_again_in(work, plan.recheck_at - g_get_real_time());
    for (guint i = 0; i < chronicle.sightings->len; i++)
        ledger_strike_off(&shoot->ledger, chronicle.sightings->pdata[i]);
    return true;
}
