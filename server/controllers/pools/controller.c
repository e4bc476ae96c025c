#include "server/controllers/pools/controller.h"

#include "handlers/diagnosis/diagnosis.h"
#include "handlers/pools/progress.h"
#include "server/base/steady_time.h"

typedef struct {
    Lock lock; /* guards failed_starts */
    GHashTable *failed_starts;
} PoolMemory;

static void memory_init(void *memory) { ((PoolMemory *)memory)->failed_starts = failed_starts_new(); }
static void memory_clear(void *memory) { g_hash_table_unref(((PoolMemory *)memory)->failed_starts); }

static bool memory_is_empty(void *data) {
    PoolMemory *memory = data;
    HOLD(&memory->lock);
    return !g_hash_table_size(memory->failed_starts);
}

static const ShootDataType POOL_MEMORY = {sizeof(PoolMemory), memory_init, memory_clear, memory_is_empty};

void pools_diagnose(Shoot *shoot, GPtrArray *pools, PoolSymptoms symptoms) {
    PoolMemory *memory = shoot_data(shoot, &POOL_MEMORY);
    HOLD(&memory->lock);
    symptoms.failed_starts = memory->failed_starts;
    EACH (Pool, pool, pools)
        pool_diagnose(pool, &symptoms);
}

static void on_machine(Loop *loop, const Machine *old, const Machine *now) {
    if (!failed_starts_are_affected(old, now))
        return;
    g_autoptr(Shoot) shoot = registry_get(loop->registry, now->meta.namespace);
    g_autoptr(MachineClass) class = store_get(loop->caches->classes, now->meta.namespace, now->class_name);
    g_autoptr(Node) node = store_get(shoot->client.nodes, "", now->node_name);
    Symptoms symptoms = {steady_time_now(), &shoot->client.policy, now, class, node, .mcm = MCM_ALIVE};
    g_auto(Finding) finding = {0};
    diagnosis_make(&symptoms, &finding);
    PoolMemory *memory = shoot_data(shoot, &POOL_MEMORY);
    HOLD(&memory->lock);
    failed_starts_note(memory->failed_starts, now, &finding, symptoms.now);
}

static void on_group(Loop *loop, const MachineGroup *old, const MachineGroup *now) {
    if (!old || old->meta.kind != KIND_MACHINE_SET || (now && now->replicas))
        return;
    g_autoptr(Shoot) shoot = registry_find(loop->registry, old->meta.namespace);
    if (!shoot)
        return;
    PoolMemory *memory = shoot_data(shoot, &POOL_MEMORY);
    HOLD(&memory->lock);
    g_hash_table_remove(memory->failed_starts, old->meta.name);
}

const Controller pools_controller = {"pools", .on_machine = on_machine, .on_group = on_group};
