/* What each change in a cache enqueues. */
#include "handlers/reconcile/sweep.h"
#include "handlers/reconcile/triggers.h"
#include "server/controllers/keeper.h"
#include "server/controllers/records.h"
#include "server/kube/watcher.h"

#define LONGEST_NODE_DELAY MINUTE

/* A lost class's history lasts while it has Machines, so the first and the last of them matter. */
static void note_use_of_class(Keeper *keeper, const Machine *machine, size_t count, const char *reason) {
    const char *namespace = machine->meta.namespace;
    if (store_count(keeper->caches->machines, BY_CLASS, namespace, machine->class_name, 2) == count)
        keeper_enqueue_lost_history(keeper, namespace, machine_own_class(machine), reason);
}

static void enqueue_if_lost(Keeper *keeper, const Machine *machine, const char *reason) {
    g_autoptr(MachineClass) class = store_get(keeper->caches->classes, machine->meta.namespace, machine->class_name);
    if (!class)
        loop_enqueue(&keeper->class, machine->meta.namespace, machine->class_name, reason);
}

static void enqueue_others_with_its_vm(Keeper *keeper, const Machine *machine, const char *reason) {
    g_autoptr(GPtrArray) machines =
        store_find(keeper->caches->machines, BY_VM, machine->meta.namespace, machine->provider_id);
    for (guint i = 0; i < machines->len; i++)
        if (!g_str_equal(((const Object *)machines->pdata[i])->uid, machine->meta.uid))
            keeper_enqueue_machine(keeper, machines->pdata[i], reason);
}

static void on_machine(void *data, const void *before, const void *after) {
    Keeper *keeper = data;
    const Machine *old = before, *now = after;
    records_on_machine(keeper, old, now);
    const char *reason = trigger_of_machine(old, now);
    if (!reason)
        return;
    keeper_enqueue_machine(keeper, now ? now : old, reason);
    if (old && (!now || !g_str_equal(old->class_name, now->class_name)))
        note_use_of_class(keeper, old, 0, reason);
    if (now && (!old || !g_str_equal(old->class_name, now->class_name)))
        note_use_of_class(keeper, now, 1, reason);
    if (!old)
        return;
    if (!old->meta.deleted_at && (!now || now->meta.deleted_at)) /* it may have been using an orphan's VM */
        enqueue_others_with_its_vm(keeper, old, reason);
    if (now && !*old->class_fingerprint && *now->class_fingerprint) /* it may be that of a lost class, and unsaved */
        enqueue_if_lost(keeper, now, reason);
    const char *namespace = old->meta.namespace;
    if (*old->class_fingerprint &&
        !store_count(keeper->caches->machines, BY_FINGERPRINT, namespace, old->class_fingerprint, 1))
        keeper_request_sweep(&keeper->snapshot_sweep, namespace, reason);
    /* deletion_end() asks for the sweep when a deletion is over. These are the other ways to give a stand-in up. */
    g_autoptr(MachineClass) class = store_get(keeper->caches->classes, namespace, old->class_name);
    bool left_stand_in = class && class->stand_in && (!now || !g_str_equal(old->class_name, now->class_name));
    if (left_stand_in || (now && now->paused && machine_awaits_mcm(now)))
        keeper_request_sweep(&keeper->stand_in_sweep, namespace, reason);
}

/* A sweep would leave it, and only cost a request. */
static bool is_wanted(const Keeper *keeper, const MachineClass *stand_in) {
    g_autoptr(GPtrArray) machines = store_in(keeper->caches->machines, stand_in->meta.namespace);
    for (guint i = 0; i < machines->len; i++)
        if (sweep_stand_in_is_wanted_by(machines->pdata[i], NULL, &stand_in->meta))
            return true;
    return false;
}

static void on_class(void *data, const void *before, const void *after) {
    Keeper *keeper = data;
    const MachineClass *old = before, *now = after, *either = now ? now : old;
    const char *namespace = either->meta.namespace, *name = either->meta.name, *reason = trigger_of_class(old, now);
    bool edited = !old || !now || !g_str_equal(old->fingerprint.hex, now->fingerprint.hex);
    if (edited)
        sightings_note(keeper, old, now);
    if (now && now->stand_in && edited) { /* MCM's cache gets it about when ours does */
        g_autoptr(Shoot) shoot = registry_get(keeper->actor->registry, namespace);
        shoot->stand_in_changed_at = g_get_real_time();
    }
    const char *change = trigger_of_edition(old, now);
    if (change || either->stamp_is_due) /* an edit takes turns with the backlog of a first start */
        loop_enqueue_job(&keeper->class,
                         &(Job){.name = name, .place = {LANE_URGENT, namespace, old ? "edited" : keeper->class.name}},
                         change ? change : "class-unstamped");
    if (reason)
        keeper_enqueue_machines(keeper, store_find(keeper->caches->machines, BY_CLASS, namespace, name), reason);
    if (either->stand_in && (!now || !is_wanted(keeper, now)))
        keeper_request_sweep(&keeper->stand_in_sweep, namespace, "stand-in");
}

/* A flood runs up no debt beyond the longest delay. */
static gint64 pace_node_change(Shoot *shoot) {
    RateLimit limit = shoot->node_changes;
    gint64 delay = rate_limit_reserve(&limit, false, g_get_monotonic_time());
    if (delay <= LONGEST_NODE_DELAY)
        shoot->node_changes = limit;
    return delay;
}

static void enqueue_those_with_vms_at_risk(Keeper *keeper, Shoot *shoot) {
    g_autoptr(GPtrArray) deletions = deletions_list(&shoot->deletions);
    for (guint i = 0; i < deletions->len; i++) {
        const Deletion *deletion = deletions->pdata[i];
        if (deletion->has_vms_at_risk)
            keeper_enqueue_machine_in(keeper, deletion->machine, MAX(pace_node_change(shoot), SECOND), "node-lost");
    }
}

void watches_on_node(Keeper *keeper, Shoot *shoot, const Node *old, const Node *now) {
    const Object *either = now ? &now->meta : &old->meta;
    if (!now)
        given_up_nodes_remove(&shoot->given_up_nodes, either);
    if (!now && old->is_made_by_mcm) /* its VM may have been what kept a stand-in from being made */
        enqueue_those_with_vms_at_risk(keeper, shoot);
    g_autoptr(GPtrArray) machines = store_find(keeper->caches->machines, BY_NODE, shoot->namespace, either->name);
    for (guint i = 0; i < machines->len; i++) {
        const char *reason = trigger_of_node(old, now, machines->pdata[i]);
        if (reason)
            keeper_enqueue_machine_in(keeper, machines->pdata[i], pace_node_change(shoot), reason);
    }
}

static void on_node(void *data, const void *old, const void *now) {
    Keeper *keeper = data;
    watches_on_node(keeper, keeper->actor->registry->only, old, now);
}

static void on_snapshot(void *data, const void *old, const void *now) {
    Keeper *keeper = data;
    const Snapshot *snapshot = now ? now : old;
    g_assert(snapshot);
    const char *namespace = snapshot_class_namespace(snapshot);
    if (!keeper_serves(keeper, namespace))
        return;
    Hash fingerprint = snapshot_fingerprint(snapshot);
    if (old || snapshot->state != SNAPSHOT_SOUND)
        loop_enqueue_each(&keeper->class,
                          store_find(keeper->caches->classes, CLASSES_BY_FINGERPRINT, namespace, fingerprint.hex),
                          "snapshot");
    if (now)
        keeper_request_sweep(&keeper->snapshot_sweep, namespace, "snapshot");
    g_autoptr(GPtrArray) machines = store_find(keeper->caches->machines, BY_FINGERPRINT, namespace, fingerprint.hex);
    for (guint i = 0; i < machines->len; i++) {
        const Machine *machine = machines->pdata[i];
        g_autoptr(MachineClass) class = store_get(keeper->caches->classes, namespace, machine->class_name);
        if (class && !machine->earlier_snapshot_used)
            continue;
        keeper_enqueue_machine(keeper, machine, "snapshot");
        keeper_enqueue_lost_history(keeper, namespace, machine_own_class(machine), "snapshot");
    }
}

static void on_history(void *data, const void *old, const void *now) {
    Keeper *keeper = data;
    const History *history = now ? now : old;
    if (!keeper_serves(keeper, history->class_namespace))
        return;
    loop_enqueue(&keeper->history, history->class_namespace, history->class_name, "history");
    if (old)
        keeper_request_sweep(&keeper->snapshot_sweep, history->class_namespace, "history");
}

static void on_history_filled(void *data) {
    Keeper *keeper = data;
    if (caches_know_history(keeper->caches))
        keeper_enqueue_classes(keeper, "start");
}

static void enqueue_all_deletions(Keeper *keeper, const char *reason) {
    g_autoptr(GPtrArray) shoots = registry_list(keeper->actor->registry);
    for (guint i = 0; i < shoots->len; i++)
        keeper_enqueue_deletions(keeper, shoots->pdata[i], reason);
}

static void on_record(void *data, const void *old, const void *now) {
    Keeper *keeper = data;
    Tickets *tickets = &keeper->actor->registry->tickets;
    records_on_record(keeper, old, now);
    if (now)
        tickets_note_record(tickets, now, g_get_real_time());
    else if (tickets_return(tickets, ((const Record *)old)->machine_uid))
        enqueue_all_deletions(keeper, "record");
}

static void on_records_filled(void *data) {
    Keeper *keeper = data;
    if (--keeper->actor->registry->tickets.lists_awaited == 0)
        enqueue_all_deletions(keeper, "record");
}

static void on_filled(void *data) {
    Keeper *keeper = data;
    keeper->machine.enqueue_all(keeper, "start");
}

static Store *add(Keeper *keeper, Watcher *watcher, InformerSpec spec) {
    spec.client = spec.client ? spec.client : keeper->clusters->control;
    spec.data = keeper;
    return watcher_add(watcher, &spec);
}

static Store *add_records(Keeper *keeper, Watcher *watcher, const char *name, const char *namespace) {
    keeper->actor->registry->tickets.lists_awaited++;
    return add(keeper, watcher,
               (InformerSpec){.name = name,
                              .query = *QUERY(KIND_RECORD, namespace, .labels = RECORD_SELECTOR),
                              .indexes = RECORD_INDEXES,
                              .on_change = on_record,
                              .on_filled = on_records_filled});
}

void watches_add(Keeper *keeper, Watcher *watcher) {
    const Policy *policy = &keeper->clusters->policy;
    const char *state_namespace = policy->seed ? "" : policy->state_namespace;
    Caches *caches = keeper->caches;
    caches->machines = add(keeper, watcher,
                           (InformerSpec){.name = "machines",
                                          .query = *QUERY(KIND_MACHINE, policy->namespace),
                                          .indexes = {BY_CLASS, BY_NODE, BY_FINGERPRINT, BY_VM},
                                          .on_change = on_machine,
                                          .on_deleted = records_on_machine_deleted,
                                          .on_filled = on_filled});
    caches->classes = add(keeper, watcher,
                          (InformerSpec){.name = "machineclasses",
                                         .query = *QUERY(KIND_MACHINE_CLASS, policy->namespace),
                                         .indexes = {CLASSES_BY_FINGERPRINT},
                                         .on_change = on_class,
                                         .on_filled = on_filled});
    caches->snapshots = add(keeper, watcher,
                            (InformerSpec){.name = "snapshots",
                                           .query = *QUERY(KIND_SNAPSHOT, state_namespace, .labels = SNAPSHOT_SELECTOR),
                                           .indexes = {SNAPSHOTS_BY_SHELF},
                                           .on_change = on_snapshot,
                                           .on_filled = on_history_filled});
    caches->histories = add(keeper, watcher,
                            (InformerSpec){.name = "histories",
                                           .query = *QUERY(KIND_HISTORY, state_namespace, .labels = HISTORY_SELECTOR),
                                           .indexes = {HISTORIES_BY_KEY, HISTORIES_BY_NAMESPACE},
                                           .on_change = on_history,
                                           .on_filled = on_history_filled});
    caches->records = add_records(keeper, watcher, "records", policy->seed ? "" : policy->record_namespace);
    if (policy->seed) /* an instance for one namespace may have left some in any shoot */
        caches->old_records = caches->records;
    else if (!g_str_equal(policy->record_namespace, policy->state_namespace))
        caches->old_records = add_records(keeper, watcher, "old-records", policy->state_namespace);

    Shoot *shoot = keeper->actor->registry->only;
    if (shoot && shoot->target)
        shoot->nodes = add(keeper, watcher,
                           (InformerSpec){.name = WATCH_NODES,
                                          .client = shoot->target,
                                          .query = *QUERY(KIND_NODE),
                                          .indexes = NODE_INDEXES,
                                          .on_change = on_node});
}
