#include "server/controllers/mcm.h"

#include "server/metrics.h"

#define MAX_WORKERS_IN_TARGET (LOOP_WORKERS / 2)
#define TARGET_BUSY_DELAY (200 * MILLISECOND)

bool mcm_is_ready(const Mcm *mcm) { return store_is_filled(mcm->machines) && store_is_filled(mcm->classes); }

void mcm_request_sweep(const Mcm *mcm, const Controller *sweep, const char *reason) {
    loop_enqueue_in(sweep, mcm->policy->namespace, "", reason, SWEEP_DELAY);
}

bool mcm_enter_target(Mcm *mcm, Work *work) {
    if (atomic_fetch_add(&mcm->in_target, 1) < MAX_WORKERS_IN_TARGET)
        return true;
    mcm_leave_target(mcm);
    work->again_in = TARGET_BUSY_DELAY;
    return false;
}

void mcm_leave_target(Mcm *mcm) { atomic_fetch_sub(&mcm->in_target, 1); }

static void enqueue_all(void *data, const char *reason) {
    Mcm *mcm = data;
    if (!mcm_is_ready(mcm))
        return;
    loop_enqueue_each(&mcm->class, store_all(mcm->classes), reason);
    loop_enqueue_each(&mcm->machine, store_all(mcm->machines), reason);
    mcm_request_sweep(mcm, &mcm->snapshot_sweep, reason);
    mcm_request_sweep(mcm, &mcm->stand_in_sweep, reason);
}

static void begin_term(void *data) { orphan_table_reset(((Mcm *)data)->orphans); }

Mcm *mcm_new(Actor *actor, GPtrArray *informers) {
    Mcm *mcm = g_new0(Mcm, 1);
    *mcm = (Mcm){
        .actor = actor,
        .clusters = actor->clusters,
        .policy = &actor->clusters->policy,
        .class = {.name = "class", .reconcile = class_reconcile},
        .machine = {.name = "machine",
                    .reconcile = machine_reconcile,
                    .enqueue_all = enqueue_all,
                    .begin_term = begin_term},
        .mcm_lease = {.name = "mcm-lease", .reconcile = mcm_lease_reconcile},
        .snapshot_sweep = {.name = "snapshot-sweep", .reconcile = snapshot_sweep_reconcile},
        .stand_in_sweep = {.name = "stand-in-sweep", .reconcile = stand_in_sweep_reconcile},
        .unsaved = store_new(NO_INDEXES, NULL, NULL),
        .orphans = orphan_table_new(),
        .recording = ATOMIC_FLAG_INIT,
    };
    Controller *controllers[] = {&mcm->class, &mcm->machine, &mcm->mcm_lease, &mcm->snapshot_sweep,
                                 &mcm->stand_in_sweep};
    for (size_t i = 0; i < G_N_ELEMENTS(controllers); i++) {
        controllers[i]->data = mcm;
        loop_add(actor->loop, controllers[i]);
    }
    mcm_add_informers(mcm, informers);
    return mcm;
}

void mcm_free(Mcm *mcm) {
    store_free(mcm->unsaved);
    orphan_table_free(mcm->orphans);
    g_free(mcm);
}

static MachineClass *find_class(void *mcm, const char *namespace, const char *name) {
    return store_get(((Mcm *)mcm)->classes, namespace, name);
}

static size_t count_machines(void *mcm, const char *namespace, const char *class_name) {
    return store_count(((Mcm *)mcm)->machines, BY_CLASS, namespace, class_name, G_MAXSIZE);
}

void mcm_share_knowledge(Mcm *mcm, Knowledge *knowledge) {
    knowledge->cache = mcm;
    knowledge->classes_known = store_is_filled(mcm->classes);
    knowledge->find_class = find_class;
    knowledge->count_machines = count_machines;
}

void mcm_update_metrics(Mcm *mcm) {
    g_autoptr(GPtrArray) records = store_all(mcm->records);
    metrics_set(METRIC_RELEASE_RECORDS, NO_LABELS, records->len);
    orphan_table_update_metrics(mcm->orphans, loop_leads(mcm->actor->loop));
}
