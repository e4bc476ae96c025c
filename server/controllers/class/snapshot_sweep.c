#include "server/controllers/class/snapshot_sweep.h"

#include "handlers/class/snapshot_sweep.h"
#include "handlers/machine/triggers.h"
#include "server/base/steady_time.h"
#include "server/controllers/class/tracker.h"
#include "server/controllers/enqueue.h"
#include "server/shoots/records.h"

typedef struct {
    References *references;
    const Policy *policy;
} Users;

static void note_user(void *data, void *view) {
    Users *users = data;
    sweep_note_user(users->references, view, users->policy);
    object_unref(view);
}

/* Takes `views`. */
static void note_users(Users *users, GPtrArray *views) {
    EACH_OF (const Object, view, views)
        sweep_note_user(users->references, view, users->policy);
}

/* In the order in which a fingerprint is passed on, so that none is missed between two of them. */
static bool count_live(Users *users, ShootClient *client, GError **error) {
    g_autofree char *selector = g_strconcat(HISTORY_SELECTOR "," LABEL_NAMESPACE "=", client->namespace, NULL);
    const Query queries[] = {*QUERY(KIND_MACHINE_CLASS, client->namespace), *QUERY(KIND_MACHINE, client->namespace),
                             *QUERY(KIND_HISTORY, client->policy.state_namespace, .labels = selector)};
    for (size_t i = 0; i < G_N_ELEMENTS(queries); i++)
        if (!kube_list_each(client->control, &queries[i], note_user, users, NULL, error))
            return false;
    GPtrArray *records = shoot_records_list(client, (ReadOptions){true, .not_before = g_get_monotonic_time()}, error);
    if (records)
        note_users(users, records);
    return records != NULL;
}

static void count_cached(Users *users, Work *work) {
    const Caches *caches = work->loop->caches;
    note_users(users, store_in(caches->classes, work->namespace));
    note_users(users, store_in(caches->machines, work->namespace));
    EACH_OF (const GoneMachine, one, gone_machines_list(&work->loop->registry->gone, work->namespace))
        note_user(users, object_ref(one->machine));
    note_users(users, shoot_records_cached(work->client, RECORDS_BY_NAMESPACE, work->namespace));
    note_users(users, class_tracker_pending(work->shoot));
    note_users(users,
               store_find(caches->histories, HISTORIES_BY_NAMESPACE, users->policy->state_namespace, work->namespace));
}

static bool remove_snapshots(Work *work, GPtrArray *due, References *references, GError **error) {
    bool all_removed = true;
    EACH (const void, snapshot, due) {
        if (sweep_is_referred_to(references, snapshot))
            continue;
        g_auto(Plan) plan = {0};
        plan_step(&plan, write_delete(snapshot));
        plan_because(&plan, REASON_SNAPSHOT_REMOVED, "Deleting it: no class, Machine, history or record refers to it");
        all_removed &= work_apply(work, snapshot, &plan, all_removed ? error : NULL);
    }
    return all_removed;
}

static bool reconcile(Work *work, GError **error) {
    const Policy *policy = &work->client->policy;
    if (!caches_know_history(work->loop->caches))
        return true;
    g_autoptr(GHashTable) references = sweep_references_new();
    Users users = {references, policy};
    count_cached(&users, work);
    g_autoptr(GPtrArray) snapshots =
        store_find_prefix(work->loop->caches->snapshots, SNAPSHOTS_BY_CLASS, policy->state_namespace,
                          snapshot_index_key(work->namespace, "").text);
    gint64 now = steady_time_now(), recheck_at;
    g_autoptr(GPtrArray) due = sweep_pick_snapshots(snapshots, references, policy, now, &recheck_at);
    if (recheck_at)
        work_again_in(work, recheck_at - now);
    return !due->len || (count_live(&users, work->client, error) && remove_snapshots(work, due, references, error));
}

static void enqueue_all(Loop *loop, const char *namespace, const char *reason) {
    g_autoptr(GPtrArray) snapshots = store_in(loop->caches->snapshots, namespace);
    g_autoptr(GHashTable) requested = g_hash_table_new(g_str_hash, g_str_equal);
    EACH (const Snapshot, snapshot, snapshots)
        if (g_hash_table_add(requested, (char *)snapshot_class_namespace(snapshot)))
            enqueue_sweep(loop, &snapshot_sweep_controller, snapshot_class_namespace(snapshot), reason);
}

static void on_machine(Loop *loop, const Machine *old, const Machine *now) {
    const char *reason = old && *old->class_fingerprint ? trigger_of_machine(old, now) : NULL;
    if (reason && !store_count(loop->caches->machines, BY_FINGERPRINT, old->meta.namespace, old->class_fingerprint, 1))
        enqueue_sweep(loop, &snapshot_sweep_controller, old->meta.namespace, reason);
}

static void on_snapshot(Loop *loop, G_GNUC_UNUSED const Snapshot *old, const Snapshot *now) {
    if (now)
        enqueue_sweep(loop, &snapshot_sweep_controller, snapshot_class_namespace(now), "snapshot");
}

static void on_history(Loop *loop, const History *old, const History *now) {
    if (old)
        enqueue_sweep(loop, &snapshot_sweep_controller, (now ? now : old)->class_namespace, "history");
}

static void on_record(Loop *loop, const Record *old, const Record *now) {
    if (!now && *old->fingerprint && text_is_object_name(old->machine_namespace))
        enqueue_sweep(loop, &snapshot_sweep_controller, old->machine_namespace, "record");
}

const Controller snapshot_sweep_controller = {
    "snapshot-sweep",           LANE_DELETIONS,           .serves_shoots = true,      .reconcile = reconcile,
    .enqueue_all = enqueue_all, .on_machine = on_machine, .on_snapshot = on_snapshot, .on_history = on_history,
    .on_record = on_record};
