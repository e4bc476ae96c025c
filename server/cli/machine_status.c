#include "server/cli/machine_status.h"

#include "handlers/deletion/collector.h"
#include "handlers/deletion/orphan.h"
#include "handlers/machine/machine.h"
#include "handlers/machine/wake.h"
#include "server/base/steady_time.h"
#include "server/controllers/deletion/decide.h"

void machine_status_free(void *data) {
    MachineStatus *one = data;
    object_unref(one->machine);
    object_unref(one->node);
    object_unref(one->record);
    finding_clear(&one->finding);
    finding_clear(&one->besides);
    plan_clear(&one->stamps);
    g_free(one);
}

static McmState mcm_state(const NamespaceInputs *inputs) {
    return inputs->mcm ? mcm_liveness_state(inputs->mcm) : MCM_ALIVE;
}

/* The instance may well have the right that we lack, so a refusal is no hold of the Machine's. */
static bool examine(const NamespaceInputs *inputs, const MachineStatus *one, OrphanFacts *facts, Plan *plan) {
    const Machine *machine = one->machine;
    bool unseen = target_is_unseen(inputs->target);
    const Health *health = &inputs->instance->health;
    FactReader reader = {inputs->client, &machine->meta, inputs->limiter, .record = one->record};
    /* A Lease that we may not read is no sign that MCM is down, and has had its warning. */
    reader.mcm = mcm_state(inputs) == MCM_DOWN ? MCM_DOWN : MCM_ALIVE;
    reader.target_is_unseen = unseen;
    if (unseen && health->target != TARGET_IS_NONE && !health->watches_nodes)
        reader.unseen_fault = "the instance cannot watch the Nodes; its log says why";
    g_autoptr(GError) error = NULL;
    if (deletion_decide(&reader, facts, plan, &error) && facts->target_fault && facts->target_refused)
        g_set_error_literal(&error, KUBE_ERROR, KUBE_ERROR_REFUSED, facts->target_fault);
    if (error) {
        warnings_add_unreadable(&inputs->context->warnings, "some facts about deleting Machines", error);
        return false;
    }
    if (unseen && machine->orphan_since && plan->needs[FACT_OTHER_VMS] && !collector_has_vms_at_risk(facts))
        return false; /* the instance sees a Node that keeps it from making the stand-in */
    if (!facts->machine)
        plan_because(plan, REASON_DELETING, "MCM's finalizer has just been removed");
    else if (unseen && facts->record && plan->write && plan->needs[FACT_NODE])
        prediction_allow_for_unseen_node(machine, plan);
    return true;
}

/* Returns a Secret that the deletion lacks, or NULL. The caller frees it. */
static char *decide_deletion(const NamespaceInputs *inputs, MachineStatus *one, Symptoms *symptoms) {
    const MachineClass *class = symptoms->class;
    const Machine *machine = one->machine;
    Plan *plan = &one->finding.plan;
    g_auto(OrphanFacts) facts = {0};
    bool decided = examine(inputs, one, &facts, plan);
    g_autoptr(GArray) revisions = decided && facts.history ? history_revisions(facts.history) : NULL;
    if (revisions && revisions->len)
        symptoms->revision = revisions_last(revisions)->number;
    if (decided)
        return facts.credentials_gone ? g_strdup(facts.secrets.credentials) : NULL;
    plan_clear(plan);
    prediction_from_notes(machine, (class || one->lacks_class) && orphan_is_evident(machine, class), symptoms->policy,
                          plan);
    return *machine->missing_secret ? g_strdup(machine->missing_secret) : NULL;
}

static Node *find_node(const ShootClient *client, const Machine *machine) {
    return *machine->node_name ? store_get(client->nodes, "", machine->node_name)
                               : caches_find_node(client->nodes, machine->provider_id, machine->meta.name);
}

static void add_pods(const NamespaceInputs *inputs, Symptoms *symptoms) {
    const Machine *machine = symptoms->machine;
    if (symptoms->node)
        extra_reads_add_pods(inputs->extra_reads, inputs->target.client, symptoms);
    else if (machine_awaits_mcm(machine) && *machine->node_name && !inputs->target.client &&
             !inputs->target.is_the_instances)
        warnings_add(&inputs->context->warnings, LEVEL_UNSEEN,
                     *inputs->context->namespace ? NULL : machine->meta.namespace,
                     "drains are left out: " NAME_THE_TARGET);
}

bool namespace_inputs_reported(const NamespaceInputs *inputs, const Object *about, const Machine *machine,
                               Finding *finding) {
    const FindingEvent *event = inputs->reported ? g_hash_table_lookup(inputs->reported, about->uid) : NULL;
    return event && g_str_equal(event->meta.namespace, about->namespace) &&
           finding_event_decode(event, machine, finding);
}

static void diagnose(const NamespaceInputs *inputs, Symptoms symptoms, Finding *finding) {
    const Machine *machine = symptoms.machine;
    g_auto(Finding) reported = {0};
    if (!inputs->sees_nodes) {
        symptoms.node = NULL;
        symptoms.reported = namespace_inputs_reported(inputs, &machine->meta, machine, &reported) ? &reported : NULL;
    }
    if (symptoms.mcm == MCM_DOWN && machine->meta.deleted_at)
        symptoms.namespace_is_terminating = extra_reads_is_terminating(inputs->extra_reads, machine->meta.namespace);
    else
        add_pods(inputs, &symptoms);
    diagnosis_make(&symptoms, finding);
    g_clear_pointer(&symptoms.pods, g_ptr_array_unref);
}

/* Only the instance knows what becomes of its own requests. */
static void allow_for_failure(const NamespaceInputs *inputs, const Machine *machine, Plan *plan) {
    McmLiveness *liveness = inputs->instance->liveness;
    if (!liveness || mcm_liveness_state(liveness) != MCM_ALIVE || reason_is_held(plan->reason))
        return;
    Reason reason = description_failure(json_trusted(liveness->lease->description), &machine->meta);
    if (reason != REASON_SETTLED)
        prediction_allow_for_failure(reason, plan);
}

static void conclude(const NamespaceInputs *inputs, MachineStatus *one, Symptoms *symptoms) {
    Plan *plan = &one->finding.plan;
    one->is_orphan = plan->is_orphan;
    if (!one->is_orphan || plan->reason == REASON_STAND_IN_IN_USE || plan->reason == REASON_PAUSED ||
        plan->reason == REASON_MCM_DOWN)
        diagnose(inputs, *symptoms, &one->besides);
    if (diagnosis_prevails(&one->besides, plan->reason, one->is_orphan)) {
        finding_clear(&one->finding);
        one->finding = one->besides;
        one->besides = (Finding){0};
        return;
    }
    if (one->besides.plan.reason == plan->reason)
        finding_clear(&one->besides);
    one->step_is_due = plan->write != NULL;
    prediction_allow_for_keeper(instance_state(inputs->instance), plan);
    diagnosis_complete(symptoms, &one->finding);
    if (plan->reason == REASON_CLASS_MISSING && !one->finding.since)
        one->finding.since = extra_reads_class_lost_at(inputs->extra_reads, one->machine);
}

MachineStatus *machine_status_new(const NamespaceInputs *inputs, const Machine *machine, const Record *record) {
    const ShootClient *client = inputs->client;
    Store *classes = client->caches->classes;
    g_autoptr(MachineClass) class = store_get(classes, client->namespace, machine->class_name);
    MachineStatus *one = NEW(MachineStatus, .machine = object_ref(machine), .node = find_node(client, machine),
                             .lacks_class = classes && !class, .record = object_ref(record),
                             .instance = inputs->instance, .mcm = inputs->mcm);
    /* MCM, and so preservation, go by the label alone. */
    Symptoms symptoms = {.now = steady_time_now(),
                         .policy = &client->policy,
                         .machine = machine,
                         .class = class,
                         .node = *machine->node_name ? one->node : NULL,
                         .mcm = inputs->needs_mcm ? mcm_state(inputs) : MCM_UNPROVEN,
                         .sees_nodes = inputs->sees_nodes,
                         .failures = inputs->failures};
    g_autofree char *missing_secret = NULL;
    if (classes && instance_state(inputs->instance) != KEEPER_OBSERVES)
        wake_decide(machine, class != NULL, &(PublishedRevision){.class = class}, &one->stamps);
    Plan *plan = &one->finding.plan;
    if (machine_awaits_mcm(machine)) {
        missing_secret = decide_deletion(inputs, one, &symptoms);
        allow_for_failure(inputs, machine, plan);
    } else {
        machine_decide(machine, !one->lacks_class, client->target ? symptoms.node : NULL, &client->policy, symptoms.now,
                       plan);
        if (plan->reason == REASON_NODE_NOT_VISIBLE && target_is_unseen(inputs->target))
            plan_next(
                plan,
                "The instance sees the Node, and stops preservation at that time, or once the value is not \"now\".");
    }
    if (class && !machine->meta.deleted_at)
        missing_secret = extra_reads_missing_secret(inputs->extra_reads, machine, class);
    symptoms.missing_secret = missing_secret;
    conclude(inputs, one, &symptoms);
    return one;
}
