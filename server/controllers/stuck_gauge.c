/* Counts the stuck Machines when somebody scrapes: from the caches, with no reconcile and no write. */
#include "handlers/diagnosis/diagnosis.h"
#include "handlers/reconcile/machine.h"
#include "handlers/reconcile/preservation.h"
#include "server/controllers/keeper.h"
#include "server/metrics.h"

#define GAUGE "" /* our name among those who depend on MCM's pulse; no Machine has it */

typedef struct {
    Shoot *shoot;
    gint64 now;
    McmState mcm;
    gint64 counts[REASON_COUNT];
    gint64 invalid_values; /* whatever else is wrong with those Machines */
} Count;

/* A deleting Machine's reason took reads to learn, so it is remembered. Another's follows from the caches. */
static Reason loop_reason(const Count *count, const Symptoms *symptoms, bool *is_orphan) {
    const Machine *machine = symptoms->machine;
    if (machine_awaits_mcm(machine)) {
        g_autoptr(Deletion) deletion = deletions_find(&count->shoot->deletions, machine->meta.name);
        *is_orphan = deletion ? deletion->is_orphan : !symptoms->class;
        return deletion ? deletion->reason : REASON_WAITING_FOR_MCM;
    }
    g_auto(Plan) plan = {0};
    machine_decide(machine, symptoms->class != NULL, symptoms->node, symptoms->policy, count->now, &plan);
    return plan.reason;
}

static void count_machine(Count *count, const Machine *machine) {
    const Shoot *shoot = count->shoot;
    g_autoptr(MachineClass) class = store_get(shoot->caches->classes, shoot->namespace, machine->class_name);
    g_autoptr(Node) node = shoot->nodes ? store_get(shoot->nodes, "", machine->node_name) : NULL;
    Symptoms symptoms = {.now = count->now,
                         .policy = &shoot->policy,
                         .machine = machine,
                         .class = class,
                         .node = node,
                         .mcm = count->mcm};
    count->invalid_values += preservation_has_invalid_value(machine, node, &shoot->policy);
    g_auto(Finding) finding = {0};
    bool is_orphan = false;
    Reason reason = loop_reason(count, &symptoms, &is_orphan);
    diagnosis_make(&symptoms, &finding);
    count->counts[diagnosis_prevails(&finding, reason, is_orphan) ? finding.plan.reason : reason]++;
}

static void count_nodes(Count *count, GPtrArray *machines) {
    g_autoptr(GPtrArray) nodes = count->shoot->nodes ? store_all(count->shoot->nodes) : NULL;
    for (guint i = 0; nodes && i < nodes->len; i++) {
        g_auto(Finding) finding = {0};
        count->counts[REASON_NODE_LEFT_BEHIND] += diagnosis_of_node(nodes->pdata[i], machines, count->now, &finding);
    }
}

/* MCM's Lease is read from one scrape to the next, and only while a Machine needs MCM. */
static McmState follow_mcm(Keeper *keeper, Shoot *shoot, GPtrArray *machines) {
    bool needed = false;
    for (guint i = 0; i < machines->len && !needed; i++)
        needed = diagnosis_needs_mcm(machines->pdata[i], g_get_real_time());
    if (!needed || !shoot->policy.mcm_lease) {
        interlock_leave(&shoot->interlock, GAUGE);
        return MCM_UNPROVEN;
    }
    return keeper_ask_about_mcm(keeper, shoot, GAUGE);
}

/* For a whole seed, series that are 0 would run into thousands. */
static void publish(Keeper *keeper, Shoot *shoot) {
    g_autoptr(GPtrArray) machines = store_in(shoot->caches->machines, shoot->namespace);
    if (shoot->state == SHOOT_HIBERNATED) /* nothing moves there, and nobody is to be paged for that */
        g_ptr_array_set_size(machines, 0);
    Count count = {.shoot = shoot, .now = g_get_real_time(), .mcm = follow_mcm(keeper, shoot, machines)};
    for (guint i = 0; i < machines->len; i++)
        count_machine(&count, machines->pdata[i]);
    count_nodes(&count, machines);
    if (count.invalid_values || keeper->actor->registry->only)
        metrics_add_series(METRIC_INVALID_PRESERVE_VALUES, LABELS(shoot->namespace), (double)count.invalid_values);
    for (Reason reason = 0; reason < REASON_COUNT; reason++)
        if (reason_is_stuck(reason) && (count.counts[reason] || keeper->actor->registry->only))
            metrics_add_series(METRIC_STUCK_MACHINES, LABELS(shoot->namespace, reason_name(reason)),
                               (double)count.counts[reason]);
}

/* The registry lets go of shoots that have no work. */
static GPtrArray *all_shoots(Keeper *keeper) {
    g_autoptr(GPtrArray) machines = store_all(keeper->caches->machines);
    g_autoptr(GPtrArray) kept = g_ptr_array_new_with_free_func((GDestroyNotify)shoot_unref);
    const char *last = "";
    for (guint i = 0; i < machines->len; i++) {
        const char *namespace = ((const Object *)machines->pdata[i])->namespace;
        if (!g_str_equal(namespace, last) && text_is_object_name(namespace) && keeper_serves(keeper, namespace))
            g_ptr_array_add(kept, registry_get(keeper->actor->registry, namespace));
        last = namespace;
    }
    return registry_list(keeper->actor->registry);
}

void stuck_gauge_update(Keeper *keeper) {
    metrics_drop(METRIC_STUCK_MACHINES);
    metrics_drop(METRIC_INVALID_PRESERVE_VALUES);
    if (!loop_leads(keeper->actor->loop) || !caches_are_ready(keeper->caches))
        return;
    g_autoptr(GPtrArray) shoots = all_shoots(keeper);
    for (guint i = 0; i < shoots->len; i++)
        publish(keeper, shoots->pdata[i]);
}
