#include "server/controllers/diagnosis/stuck_gauge.h"

#include "handlers/diagnosis/diagnosis.h"
#include "handlers/machine/machine.h"
#include "handlers/machine/preservation.h"
#include "server/base/metrics.h"
#include "server/controllers/deletion/state.h"

typedef struct {
    Shoot *shoot;
    gint64 now;
    McmState mcm;
    gint64 counts[REASON_COUNT];
    gint64 invalid_values; /* whatever else is wrong with those Machines */
} StuckCount;

/* A deleting Machine's reason took reads to learn, so it is remembered. Another's follows from the caches. */
static Reason loop_reason(const StuckCount *count, const Symptoms *symptoms, bool *is_orphan) {
    const Machine *machine = symptoms->machine;
    if (machine_awaits_mcm(machine)) {
        g_autoptr(Deletion) deletion = deletions_find(count->shoot, machine->meta.name);
        *is_orphan = deletion ? deletion->is_orphan : !symptoms->class;
        return deletion ? deletion->reason : REASON_WAITING_FOR_MCM;
    }
    g_auto(Plan) plan = {0};
    machine_decide(machine, symptoms->class != NULL, symptoms->node, symptoms->policy, count->now, &plan);
    return plan.reason;
}

static void count_machine(StuckCount *count, const Machine *machine) {
    const ShootClient *client = &count->shoot->client;
    g_autoptr(MachineClass) class = store_get(client->caches->classes, client->namespace, machine->class_name);
    g_autoptr(Node) node = store_get(client->nodes, "", machine->node_name);
    Symptoms symptoms = {.now = count->now,
                         .policy = &client->policy,
                         .machine = machine,
                         .class = class,
                         .node = node,
                         .mcm = count->mcm};
    count->invalid_values += preservation_has_invalid_value(machine, node, &client->policy);
    g_auto(Finding) finding = {0};
    bool is_orphan = false;
    Reason reason = loop_reason(count, &symptoms, &is_orphan);
    diagnosis_make(&symptoms, &finding);
    count->counts[diagnosis_prevails(&finding, reason, is_orphan) ? finding.plan.reason : reason]++;
}

static void count_nodes(StuckCount *count, GPtrArray *machines) {
    EACH_OF (const Node, node, store_all(count->shoot->client.nodes)) {
        g_auto(Finding) finding = {0};
        count->counts[REASON_NODE_LEFT_BEHIND] += diagnosis_of_node(node, machines, count->now, &finding);
    }
}

/* For a whole seed, series that are 0 would run into thousands. */
static void publish(const Loop *loop, Shoot *shoot) {
    g_autoptr(GPtrArray) machines = store_in(loop->caches->machines, shoot->namespace);
    if (shoot->state == SHOOT_HIBERNATED) /* nothing moves there, and nobody is to be paged for that */
        g_ptr_array_set_size(machines, 0);
    StuckCount count = {.shoot = shoot, .now = g_get_real_time(), .mcm = mcm_liveness_state(&shoot->mcm)};
    EACH (const Machine, machine, machines)
        count_machine(&count, machine);
    count_nodes(&count, machines);
    if (count.invalid_values || loop->registry->only)
        metrics_add_series(METRIC_INVALID_PRESERVE_VALUES, LABELS(shoot->namespace), (double)count.invalid_values);
    for (Reason reason = 0; reason < REASON_COUNT; reason++)
        if (reason_is_stuck(reason) && (count.counts[reason] || loop->registry->only))
            metrics_add_series(METRIC_STUCK_MACHINES, LABELS(shoot->namespace, reason_name(reason)),
                               (double)count.counts[reason]);
}

/* The machine controller has made a Shoot for each namespace with a Machine, and keeps MCM's Lease being read. */
static void update_metrics(Loop *loop) {
    metrics_drop(METRIC_STUCK_MACHINES);
    metrics_drop(METRIC_INVALID_PRESERVE_VALUES);
    if (!loop_leads(loop) || !caches_are_ready(loop->caches))
        return;
    EACH_OF (Shoot, shoot, registry_list(loop->registry, ""))
        publish(loop, shoot);
}

const Controller stuck_gauge_controller = {"stuck-gauge", .update_metrics = update_metrics};
