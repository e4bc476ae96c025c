#include "server/cli/case.h"

#include "handlers/reconcile/collector.h"
#include "handlers/reconcile/machine.h"
#include "handlers/reconcile/wake.h"
#include "server/controllers/examination.h"

void case_free(void *data) {
    Case *one = data;
    object_unref(one->machine);
    object_unref(one->node);
    object_unref(one->record);
    finding_clear(&one->finding);
    finding_clear(&one->besides);
    plan_clear(&one->stamps);
    g_free(one);
}

static McmState mcm_state(const Surroundings *around) { return around->mcm ? leases_state(around->mcm) : MCM_ALIVE; }

/* A Lease that we may not read is no sign that MCM is down, and has been remarked on. */
static McmReport ask_about_mcm(void *around) {
    return (McmReport){.state = mcm_state(around) == MCM_DOWN ? MCM_DOWN : MCM_ALIVE};
}

/* The instance may well have the right that we lack, so a refusal is no hold of the Machine's. */
static bool examine(const Surroundings *around, Shoot *shoot, const Machine *machine, OrphanFacts *facts, Plan *plan) {
    bool unseen = target_is_unseen(around->target);
    const Health *health = &around->instance->health;
    Examination examination = {.shoot = shoot,
                               .machine = &machine->meta,
                               .bookkeeping_aside = true,
                               .target_is_unseen = unseen,
                               .unseen_fault = unseen && health->target != TARGET_IS_NONE && !health->watches_nodes
                                                   ? "the instance cannot watch the Nodes; its log says why"
                                                   : NULL,
                               .ask_about_mcm = ask_about_mcm,
                               .data = (void *)around};
    g_autoptr(GError) error = NULL;
    if (examination_decide(&examination, facts, plan, &error) && facts->target_fault && facts->target_refused)
        g_set_error_literal(&error, KUBE_ERROR, KUBE_ERROR_REFUSED, facts->target_fault);
    if (error) {
        remarks_add_gap(&around->scene->remarks, "some facts about deleting Machines", error);
        return false;
    }
    if (unseen && machine->orphan_since && (plan->needs & FACT_OTHER_VMS) && !collector_has_vms_at_risk(facts))
        return false; /* the instance sees a Node that keeps it from making the stand-in */
    if (!facts->machine)
        plan_because(plan, REASON_DELETING, "MCM's finalizer has just been removed");
    else if (unseen && facts->record && plan->write && plan->needs & FACT_NODE)
        outlook_allow_for_unseen_node(machine, plan);
    return true;
}

/* Returns a Secret that the deletion lacks, or NULL. The caller frees it. */
static char *decide_deletion(const Surroundings *around, Case *one, Symptoms *symptoms) {
    const MachineClass *class = symptoms->class;
    const Machine *machine = one->machine;
    Shoot *shoot = around->shoot;
    Plan *plan = &one->finding.plan;
    g_auto(OrphanFacts) facts = {0};
    const char *usual = shoot->policy.record_namespace;
    if (one->record) /* wherever the instance keeps them */
        shoot->policy.record_namespace = one->record->meta.namespace;
    bool decided = examine(around, shoot, machine, &facts, plan);
    shoot->policy.record_namespace = usual;
    g_autoptr(GArray) revisions = decided && facts.history ? history_revisions(facts.history) : NULL;
    if (revisions && revisions->len)
        symptoms->revision = revisions_last(revisions)->number;
    if (decided)
        return facts.credentials_gone ? g_strdup(facts.secrets.credentials) : NULL;
    plan_clear(plan);
    outlook_from_notes(machine, (class || one->lacks_class) && orphan_is_evident(machine, class), &shoot->policy, plan);
    return *machine->missing_secret ? g_strdup(machine->missing_secret) : NULL;
}

static Node *find_node(const Shoot *shoot, const Machine *machine) {
    if (!shoot->nodes)
        return NULL;
    return *machine->node_name ? store_get(shoot->nodes, "", machine->node_name)
                               : shoot_find_node(shoot->nodes, machine->provider_id, machine->meta.name);
}

static void add_drain(const Surroundings *around, Symptoms *symptoms) {
    const Machine *machine = symptoms->machine;
    if (!machine_awaits_mcm(machine) || !*machine->node_name)
        return;
    if (symptoms->node)
        clues_add_drain(around->clues, around->target.client, symptoms);
    else if (!around->target.client && !around->target.is_the_instances)
        remarks_add(&around->scene->remarks, REMARK_WARNING, *around->scene->namespace ? NULL : machine->meta.namespace,
                    "drains are left out: " NAME_THE_TARGET);
}

/* Only the instance knows what becomes of its own requests. */
static void allow_for_failure(const Surroundings *around, const Machine *machine, Plan *plan) {
    const WatchedLease *watched = around->instance->watched;
    if (!watched || leases_state(watched) != MCM_ALIVE || reason_is_held(plan->reason))
        return;
    Reason reason = description_failure(json_trusted(watched->lease->description), &machine->meta);
    if (reason != REASON_SETTLED)
        outlook_allow_for_failure(reason, plan);
}

static void conclude(const Surroundings *around, Case *one, Symptoms *symptoms) {
    Plan *plan = &one->finding.plan;
    one->is_orphan = plan->is_orphan;
    if (!one->is_orphan || plan->reason == REASON_STAND_IN_IN_USE || plan->reason == REASON_PAUSED) {
        add_drain(around, symptoms);
        diagnosis_make(symptoms, &one->besides);
        g_clear_pointer(&symptoms->pods, g_ptr_array_unref);
    }
    if (diagnosis_prevails(&one->besides, plan->reason, one->is_orphan)) {
        finding_clear(&one->finding);
        one->finding = one->besides;
        one->besides = (Finding){0};
        return;
    }
    if (one->besides.plan.reason == plan->reason)
        finding_clear(&one->besides);
    one->step_is_due = plan->write != NULL;
    outlook_allow_for_keeper(instance_state(around->instance), plan);
    diagnosis_complete(symptoms, &one->finding);
    if (plan->reason == REASON_CLASS_MISSING && !one->finding.since)
        one->finding.since = clues_class_lost_at(around->clues, one->machine);
}

Case *case_make(const Surroundings *around, const Machine *machine, const Record *record) {
    const Shoot *shoot = around->shoot;
    Store *classes = shoot->caches->classes;
    g_autoptr(MachineClass) class = classes ? store_get(classes, shoot->namespace, machine->class_name) : NULL;
    Case *one = g_new(Case, 1);
    *one = (Case){.machine = object_ref(machine),
                  .node = find_node(shoot, machine),
                  .lacks_class = classes && !class,
                  .record = object_ref(record),
                  .instance = around->instance,
                  .mcm = around->mcm};
    /* MCM, and so preservation, go by the label alone. */
    Symptoms symptoms = {.now = g_get_real_time(),
                         .policy = &shoot->policy,
                         .machine = machine,
                         .class = class,
                         .node = *machine->node_name ? one->node : NULL,
                         .mcm = mcm_state(around)};
    g_autofree char *missing_secret = NULL;
    if (classes && instance_state(around->instance) != KEEPER_OBSERVES)
        wake_decide(machine, class != NULL, &(Edition){.class = class}, &one->stamps);
    Plan *plan = &one->finding.plan;
    if (machine_awaits_mcm(machine)) {
        missing_secret = decide_deletion(around, one, &symptoms);
        allow_for_failure(around, machine, plan);
    } else {
        machine_decide(machine, !one->lacks_class, shoot->target ? symptoms.node : NULL, &shoot->policy, symptoms.now,
                       plan);
        if (plan->reason == REASON_NODE_NOT_VISIBLE && target_is_unseen(around->target))
            plan_next(
                plan,
                "The instance sees the Node, and stops preservation at that time, or once the value is not \"now\".");
    }
    if (class && !machine->meta.deleted_at)
        missing_secret = clues_missing_secret(around->clues, machine, class);
    symptoms.missing_secret = missing_secret;
    conclude(around, one, &symptoms);
    return one;
}
