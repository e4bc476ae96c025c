#include "server/controllers/diagnosis/examination.h"

#include "handlers/diagnosis/diagnosis.h"
#include "handlers/machine/machine.h"
#include "handlers/machine/preservation.h"
#include "server/base/steady_time.h"
#include "server/controllers/deletion/state.h"
#include "server/controllers/diagnosis/leader_reads.h"
#include "server/controllers/pools/controller.h"

void examination_clear(Examination *examination) {
    GPtrArray *arrays[] = {
        examination->nodes_left_behind, examination->pools,   examination->examined, examination->findings,
        examination->machines,          examination->classes, examination->groups,   examination->nodes};
    for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
        g_ptr_array_unref(arrays[i]);
}

/* A deleting Machine's reason took reads to learn, so it is remembered. Another's follows from the caches. */
static Reason loop_reason(Shoot *shoot, const Symptoms *symptoms, bool *is_orphan) {
    const Machine *machine = symptoms->machine;
    if (machine_awaits_mcm(machine)) {
        g_autoptr(Deletion) deletion = deletions_find(shoot, machine->meta.name);
        *is_orphan = deletion ? deletion->is_orphan : !symptoms->class;
        return deletion ? deletion->reason : REASON_WAITING_FOR_MCM;
    }
    g_auto(Plan) plan = {0};
    machine_decide(machine, symptoms->class != NULL, symptoms->node, symptoms->policy, symptoms->now, &plan);
    return plan.reason;
}

/* NULL for none. A hold of the loop's has only its reason, since the loop reports that itself. */
static Finding *diagnose(Shoot *shoot, Symptoms *symptoms) {
    g_auto(Finding) finding = {0};
    bool is_orphan = false;
    Reason reason = loop_reason(shoot, symptoms, &is_orphan);
    leader_reads_recall(shoot, symptoms);
    diagnosis_make(symptoms, &finding);
    leader_reads_put_back(symptoms);
    if (!diagnosis_prevails(&finding, reason, is_orphan))
        return reason_is_stuck(reason) ? NEW(Finding, .plan.reason = reason) : NULL;
    Finding *kept = g_memdup2(&finding, sizeof finding);
    finding = (Finding){0};
    return kept;
}

static GHashTable *by_name(GPtrArray *views) {
    GHashTable *table = g_hash_table_new(g_str_hash, g_str_equal);
    EACH (Object, view, views)
        g_hash_table_insert(table, (char *)view->name, view);
    return table;
}

static void examine_machines(Examination *examination, Shoot *shoot, Symptoms common) {
    g_autoptr(GHashTable) classes = by_name(examination->classes);
    g_autoptr(GHashTable) nodes = by_name(examination->nodes);
    g_autoptr(Failures) failures = failures_new(examination->machines, examination->classes);
    common.failures = failures;
    EACH (const Machine, machine, examination->machines) {
        Symptoms symptoms = common;
        symptoms.machine = machine;
        symptoms.class = g_hash_table_lookup(classes, machine->class_name);
        symptoms.node = g_hash_table_lookup(nodes, machine->node_name);
        Finding *finding = diagnose(shoot, &symptoms);
        examination->is_incomplete |= preservation_has_invalid_value(machine, symptoms.node, symptoms.policy) &&
                                      !preservation_has_invalid_value(machine, NULL, symptoms.policy);
        if (finding)
            g_ptr_array_add(examination->findings, finding);
        g_ptr_array_add(examination->examined, NEW(Examined, machine, symptoms.node, finding));
    }
}

void examination_make(Examination *examination, Shoot *shoot) {
    const ShootClient *client = &shoot->client;
    gint64 now = steady_time_now();
    bool rests = shoot->state == SHOOT_HIBERNATED;
    *examination = (Examination){.machines = store_in(rests ? NULL : client->caches->machines, shoot->namespace),
                                 .classes = store_in(client->caches->classes, shoot->namespace),
                                 .groups = rests ? views_new() : caches_list_groups(client->caches, shoot->namespace),
                                 .examined = g_ptr_array_new_with_free_func(g_free),
                                 .findings = g_ptr_array_new_with_free_func(finding_free)};
    bool has_nodes = !rests && store_is_filled(client->nodes);
    examination->nodes = store_all(has_nodes ? client->nodes : NULL);
    /* A seed's targets are right by construction. Any other is somebody's setting. */
    bool sees_nodes = has_nodes && (client->policy.seed ||
                                    !nodes_are_of_another_cluster(examination->nodes, examination->machines, now));
    examination->is_incomplete = (has_nodes && !sees_nodes) || leader_reads_have_failed(shoot);
    if (!sees_nodes)
        g_ptr_array_set_size(examination->nodes, 0);
    sees_nodes &= shoot->node_watch->is_up; /* a cache that has fallen behind lacks the newest Nodes */
    bool needs_mcm = !pools_can_do_without_mcm(examination->groups, examination->machines, now);
    examination->mcm = needs_mcm ? mcm_liveness_state(&shoot->mcm) : MCM_UNPROVEN;
    examine_machines(
        examination, shoot,
        (Symptoms){.now = now, .policy = &client->policy, .mcm = examination->mcm, .sees_nodes = sees_nodes});

    examination->pools = pools_assemble(examination->groups, examination->examined);
    pools_diagnose(shoot, examination->pools,
                   (PoolSymptoms){now, &client->policy, needs_mcm ? mcm_liveness_state(&shoot->manager) : MCM_UNPROVEN,
                                  mcm_liveness_renewed_at(&shoot->manager), .sees_nodes = sees_nodes});
    examination->nodes_left_behind = node_findings_new();
    if (!shoot->is_migrating) /* then the Nodes outlast their Machines */
        nodes_find_left_behind(examination->nodes_left_behind, shoot->namespace, examination->nodes,
                               examination->machines, now);
}
