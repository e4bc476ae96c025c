#include "server/controllers/keeper.h"

#include "handlers/reconcile/preservation.h"
#include "server/controllers/records.h"

#define SWEEP_DELAY SECOND
#define FIRST_PROBE_DELAY (15 * SECOND) /* for a new install's caBundle and endpoints to reach the API server */

void keeper_request_sweep(const Controller *sweep, const char *namespace, const char *reason) {
    loop_enqueue_job(sweep, &(Job){.name = "", .place = {sweep->lane, namespace, sweep->name}, .delay = SWEEP_DELAY},
                     reason);
}

static Place place_of(const Keeper *keeper, const Machine *machine) {
    const char *namespace = machine->meta.namespace;
    if (machine_awaits_mcm(machine))
        return (Place){LANE_DELETIONS, namespace, machine->class_name};
    g_autoptr(Shoot) shoot = registry_find(keeper->actor->registry, namespace);
    g_autoptr(Node) node = shoot && shoot->nodes ? store_get(shoot->nodes, "", machine->node_name) : NULL;
    if (preservation_is_at_stake(machine, node))
        return (Place){LANE_URGENT, namespace, "preservation"};
    /* A wake that somebody has asked for does not queue behind its class's. No class has this name. */
    return (Place){LANE_WAKES, namespace, machine->reconcile_requested ? "Requested" : machine->class_name};
}

void keeper_enqueue_machine_in(const Keeper *keeper, const Machine *machine, gint64 delay, const char *reason) {
    loop_enqueue_job(&keeper->machine, &(Job){machine->meta.name, place_of(keeper, machine), delay}, reason);
}

void keeper_enqueue_machine(const Keeper *keeper, const Machine *machine, const char *reason) {
    keeper_enqueue_machine_in(keeper, machine, 0, reason);
}

void keeper_enqueue_machines(const Keeper *keeper, GPtrArray *machines, const char *reason) {
    for (guint i = 0; i < machines->len; i++)
        keeper_enqueue_machine(keeper, machines->pdata[i], reason);
    g_ptr_array_unref(machines);
}

static void enqueue_by_name(const Keeper *keeper, const char *namespace, const char *name, const char *reason) {
    g_autoptr(Machine) machine = store_get(keeper->caches->machines, namespace, name);
    if (machine)
        keeper_enqueue_machine(keeper, machine, reason);
}

void keeper_enqueue_deletions(const Keeper *keeper, Shoot *shoot, const char *reason) {
    g_autoptr(GPtrArray) deletions = deletions_list(&shoot->deletions);
    for (guint i = 0; i < deletions->len; i++)
        enqueue_by_name(keeper, shoot->namespace, ((const Deletion *)deletions->pdata[i])->machine->meta.name, reason);
}

McmState keeper_ask_about_mcm(Keeper *keeper, Shoot *shoot, const char *dependant) {
    if (!shoot->policy.mcm_lease)
        return MCM_ALIVE;
    McmReport report = interlock_ask(&shoot->interlock, dependant, g_get_monotonic_time());
    g_free(report.fault);
    if (report.state == MCM_UNPROVEN)
        pulse_reader_poke(keeper->pulse_reader);
    return report.state;
}

static void on_pulse(void *keeper, const char *namespace, const char *machine) {
    enqueue_by_name(keeper, namespace, machine, "mcm-lease");
}

static void request_snapshot_sweeps(Keeper *keeper, const char *reason) {
    g_autoptr(GPtrArray) snapshots = store_all(keeper->caches->snapshots);
    g_autoptr(GHashTable) requested = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < snapshots->len; i++) {
        const char *namespace = snapshot_class_namespace(snapshots->pdata[i]);
        if (keeper_serves(keeper, namespace) && g_hash_table_add(requested, (char *)namespace))
            keeper_request_sweep(&keeper->snapshot_sweep, namespace, reason);
    }
}

/* A class that exists has its history enqueued when it is reconciled. */
static void enqueue_histories_of_lost_classes(Keeper *keeper, const char *reason) {
    g_autoptr(GPtrArray) histories = store_all(keeper->caches->histories);
    for (guint i = 0; i < histories->len; i++) {
        const History *history = histories->pdata[i];
        keeper_enqueue_lost_history(keeper, history->class_namespace, history->class_name, reason);
    }
    g_autoptr(GPtrArray) machines = store_all(keeper->caches->machines);
    for (guint i = 0; i < machines->len; i++) {
        const Machine *machine = machines->pdata[i];
        keeper_enqueue_lost_history(keeper, machine->meta.namespace, machine_own_class(machine), reason);
    }
}

bool keeper_serves(const Keeper *keeper, const char *namespace) {
    const char *scope = keeper->clusters->policy.namespace;
    if (!keeper->clusters->policy.seed)
        return *namespace && (!*scope || g_str_equal(scope, namespace));
    g_autoptr(Shoot) shoot = registry_find(keeper->actor->registry, namespace);
    return shoot != NULL;
}

static bool serves(void *keeper, const char *namespace) { return keeper_serves(keeper, namespace); }

void keeper_enqueue_users_of_target(Keeper *keeper, Shoot *shoot, const char *reason) {
    prober_enqueue(keeper, shoot->namespace, FIRST_PROBE_DELAY);
    if (caches_are_ready(keeper->caches))
        keeper_enqueue_machines(keeper, store_in(keeper->caches->machines, shoot->namespace), reason);
}

void keeper_enqueue_shoot(Keeper *keeper, Shoot *shoot, const char *reason) {
    const Caches *caches = keeper->caches;
    keeper_enqueue_users_of_target(keeper, shoot, reason);
    if (!caches_are_ready(caches))
        return;
    loop_enqueue_each(&keeper->class, store_in(caches->classes, shoot->namespace), reason);
    sightings_review_losses(keeper, shoot, reason);
    g_autoptr(GPtrArray) histories = store_in(caches->histories, shoot->namespace);
    for (guint i = 0; i < histories->len; i++)
        keeper_enqueue_lost_history(keeper, shoot->namespace, ((const History *)histories->pdata[i])->class_name,
                                    reason);
    keeper_request_sweep(&keeper->snapshot_sweep, shoot->namespace, reason);
    keeper_request_sweep(&keeper->stand_in_sweep, shoot->namespace, reason);
}

void keeper_enqueue_lost_history(const Keeper *keeper, const char *namespace, const char *class_name,
                                 const char *reason) {
    g_autoptr(MachineClass) class = store_get(keeper->caches->classes, namespace, class_name);
    if (!class && keeper_serves(keeper, namespace))
        loop_enqueue(&keeper->history, namespace, class_name, reason);
}

void keeper_enqueue_classes(Keeper *keeper, const char *reason) {
    if (!caches_are_ready(keeper->caches))
        return;
    sightings_review(keeper, reason);
    loop_enqueue_each(&keeper->class, store_all(keeper->caches->classes), reason);
    enqueue_histories_of_lost_classes(keeper, reason);
    request_snapshot_sweeps(keeper, reason);
}

static void enqueue_all(void *data, const char *reason) {
    Keeper *keeper = data;
    if (!caches_are_ready(keeper->caches))
        return;
    registry_prune(keeper->actor->registry);
    keeper_enqueue_classes(keeper, reason);
    keeper_enqueue_machines(keeper, store_all(keeper->caches->machines), reason);
    keeper_request_sweep(&keeper->stand_in_sweep, "", reason);
}

static void begin_term(void *data) {
    Keeper *keeper = data;
    g_autoptr(GPtrArray) shoots = registry_list(keeper->actor->registry);
    for (guint i = 0; i < shoots->len; i++) {
        Shoot *shoot = shoots->pdata[i];
        shoot_forget(shoot);
        if (shoot->policy.seed)
            prober_enqueue(keeper, shoot->namespace, FIRST_PROBE_DELAY);
    }
    if (!keeper->clusters->policy.seed)
        prober_enqueue(keeper, prober_namespace(keeper), FIRST_PROBE_DELAY);
}

Keeper *keeper_new(Actor *actor, Caches *caches, KubeClient *lease_client, Watcher *watcher) {
    Keeper *keeper = g_new0(Keeper, 1);
    *keeper = (Keeper){
        .actor = actor,
        .clusters = actor->registry->clusters,
        .caches = caches,
        .class = {.name = "class", .lane = LANE_URGENT, .reconcile = class_reconcile},
        .history = {.name = "history", .lane = LANE_DELETIONS, .reconcile = history_reconcile},
        .machine = {.name = "machine",
                    .reconcile = machine_reconcile,
                    .enqueue_all = enqueue_all,
                    .begin_term = begin_term},
        .snapshot_sweep = {.name = "snapshot-sweep", .lane = LANE_DELETIONS, .reconcile = snapshot_sweep_reconcile},
        .stand_in_sweep = {.name = "stand-in-sweep", .lane = LANE_DELETIONS, .reconcile = stand_in_sweep_reconcile},
        .records = {.name = "records",
                    .lane = LANE_WAKES,
                    .reconcile = records_reconcile,
                    .enqueue_all = records_enqueue_all},
        .record_sweep = {.name = "record-sweep", .lane = LANE_DELETIONS, .reconcile = record_sweep_reconcile},
        .prober = {.name = "webhook-probe", .reconcile = prober_reconcile},
        .pulse_reader = pulse_reader_new(lease_client, actor->registry, actor->loop, on_pulse, keeper),
        .started_at = g_get_monotonic_time(),
    };
    Controller *controllers[] = {&keeper->class,          &keeper->history, &keeper->machine, &keeper->snapshot_sweep,
                                 &keeper->stand_in_sweep, &keeper->prober,  &keeper->records, &keeper->record_sweep};
    for (size_t i = 0; i < G_N_ELEMENTS(controllers); i++) {
        controllers[i]->data = keeper;
        controllers[i]->serves = serves;
        loop_add(actor->loop, controllers[i]);
    }
    keeper->records.serves = NULL; /* a record is owed even if the shoot has gone since */
    watches_add(keeper, watcher);
    return keeper;
}

void keeper_free(Keeper *keeper) {
    pulse_reader_free(keeper->pulse_reader);
    g_free(keeper);
}
