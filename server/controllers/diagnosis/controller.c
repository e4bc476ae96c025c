#include "server/controllers/diagnosis/controller.h"

#include "handlers/diagnosis/diagnosis.h"
#include "handlers/diagnosis/triggers.h"
#include "server/base/steady_time.h"
#include "server/controllers/diagnosis/finding_events.h"
#include "server/controllers/diagnosis/leader_reads.h"
#include "server/controllers/diagnosis/secret_changes.h"
#include "server/controllers/work.h"

#define AFTER_CHANGE (3 * SECOND) /* one pass serves a burst */
#define PERIOD (10 * SECOND)

/* Time alone can give such a Machine a finding before the next resync. */
static bool is_unsettled(const Examined *one, gint64 now) {
    const Node *node = one->node;
    return diagnosis_needs_mcm(one->machine, now) ||
           (node && (node->broken_since || node->critical_components_taint || node->selected_at));
}

static bool reconcile(Work *work, GError **error) {
    Shoot *shoot = work->shoot;
    g_auto(Examination) examination = {0};
    examination_make(&examination, shoot);
    if (leader_reads_refresh(shoot, examination.examined, examination.mcm)) {
        examination_clear(&examination);
        examination_make(&examination, shoot);
    }
    bool has_unsettled_pool = false, has_unsettled_machine = false;
    EACH (const Pool, pool, examination.pools)
        has_unsettled_pool |= !pool_is_settled(pool);
    EACH (const Examined, one, examination.examined)
        has_unsettled_machine |= is_unsettled(one, steady_time_now());
    mcm_liveness_set_unsettled(&shoot->manager, "pools", has_unsettled_pool);

    bool woken = secret_changes_reconcile(work, &examination, error);
    bool told = finding_events_reconcile(work, &examination, woken ? error : NULL);
    if (has_unsettled_pool || has_unsettled_machine)
        work_again_in(work, PERIOD);
    return woken && told;
}

static void enqueue(Loop *loop, const char *namespace, gint64 delay, const char *reason) {
    if (reason)
        loop_enqueue_after(loop, &diagnosis_controller, namespace, "", delay, reason);
}

static void enqueue_all(Loop *loop, const char *namespace, const char *reason) {
    g_autoptr(GHashTable) namespaces = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) shoots = registry_list(loop->registry, namespace);
    g_autoptr(GPtrArray) objects = caches_list_groups(loop->caches, namespace);
    g_ptr_array_extend_and_steal(objects, store_in(loop->caches->machines, namespace));
    EACH (const Shoot, shoot, shoots)
        g_hash_table_add(namespaces, shoot->namespace);
    EACH (const Object, object, objects)
        g_hash_table_add(namespaces, (char *)object->namespace);
    EACH_IN_TABLE (const char, name, namespaces)
        enqueue(loop, name, 0, reason);
}

static void begin_term(Loop *loop) { registry_for_each(loop->registry, finding_events_forget); }

static void on_machine(Loop *loop, const Machine *old, const Machine *now) {
    enqueue(loop, (now ? now : old)->meta.namespace, AFTER_CHANGE, diagnosis_trigger_of_machine(old, now));
}

static void on_class(Loop *loop, const MachineClass *old, const MachineClass *now) {
    enqueue(loop, (now ? now : old)->meta.namespace, AFTER_CHANGE, diagnosis_trigger_of_class(old, now));
}

static void on_group(Loop *loop, const MachineGroup *old, const MachineGroup *now) {
    enqueue(loop, (now ? now : old)->meta.namespace, AFTER_CHANGE, diagnosis_trigger_of_group(old, now));
}

static void on_node(Loop *loop, Shoot *shoot, const Node *old, const Node *now) {
    enqueue(loop, shoot->namespace, AFTER_CHANGE, diagnosis_trigger_of_node(old, now));
}

static void on_listed(Loop *loop, Kind kind) {
    if (caches_are_ready(loop->caches) &&
        (kind == KIND_NODE || kind == KIND_MACHINE_SET || kind == KIND_MACHINE_DEPLOYMENT))
        enqueue_all(loop, "", "start");
}

const Controller diagnosis_controller = {"diagnosis",
                                         LANE_DELETIONS,
                                         .serves_shoots = true,
                                         .reconcile = reconcile,
                                         .enqueue_all = enqueue_all,
                                         .begin_term = begin_term,
                                         .on_machine = on_machine,
                                         .on_class = on_class,
                                         .on_group = on_group,
                                         .on_node = on_node,
                                         .on_listed = on_listed};
