/* Why MCM's deletion of a Machine does not end. */
#include "handlers/deletion/drain.h"
#include "handlers/diagnosis/causes.h"
#include "handlers/objects/disruption_budget.h"

#include <string.h>

/* In a rolling update a budget is spent until the evicted pod's successor is ready. That is no fault. */
#define BUDGET_RECOVERY (5 * MINUTE)

static gint64 drain_deadline(const Machine *machine) { return machine->meta.deleted_at + machine->mcm_timeouts.drain; }

static bool foreign_finalizer(const Symptoms *symptoms, Finding *finding) {
    const Machine *machine = symptoms->machine;
    if (machine_awaits_mcm(machine) || !*machine->meta.finalizers)
        return false;
    plan_because(&finding->plan, REASON_FOREIGN_FINALIZER, "MCM has let go of the Machine, which is held by %s",
                 machine->meta.finalizers);
    plan_next(&finding->plan,
              "Get the finalizer's controller running. Remove the finalizer only if that is gone for good.");
    finding_advise_unblock(finding, &machine->meta);
    return true;
}

static bool is_recovering(const DisruptionBudget *budget, gint64 now) {
    return budget->healthy < budget->expected && now < budget->spent_at + BUDGET_RECOVERY;
}

static const Pod *find_blocked_pod(const Symptoms *symptoms, const DisruptionBudget **budget) {
    for (guint i = 0; symptoms->pods && symptoms->budgets && i < symptoms->budgets->len; i++) {
        *budget = symptoms->budgets->pdata[i];
        for (guint j = 0; j < symptoms->pods->len && !is_recovering(*budget, symptoms->now); j++) {
            const Pod *pod = symptoms->pods->pdata[j];
            if (!pod->stays_on_node && disruption_budget_blocks(*budget, pod))
                return pod;
        }
    }
    return NULL;
}

static void advise_force(const Machine *machine, Finding *finding) {
    if (!machine->force_deletion)
        finding_advise_on_machine(finding, machine, "label", LABEL_FORCE_DELETION "=True --overwrite");
}

static bool drain_blocked(const Symptoms *symptoms, Finding *finding) {
    const Machine *machine = symptoms->machine;
    if (machine->task == TASK_DETACH || machine->task == TASK_DELETE)
        return false;
    const DisruptionBudget *budget = NULL;
    const Pod *pod = symptoms->now < drain_deadline(machine) ? find_blocked_pod(symptoms, &budget) : NULL;
    if (pod) {
        plan_because(&finding->plan, REASON_DRAIN_BLOCKED,
                     "PodDisruptionBudget %s/%s allows no eviction of pod %s from Node %s", budget->meta.namespace,
                     budget->meta.name, pod->meta.name, machine->node_name);
        finding_advise(finding, (Kubectl){true, "describe", "pdb/", budget->meta.name, budget->meta.namespace, NULL});
    } else if (machine->task == TASK_DRAIN && strstr(machine->last_error, "disruption budget")) {
        plan_because(&finding->plan, REASON_DRAIN_BLOCKED, "MCM cannot drain Node %s: %.700s", machine->node_name,
                     machine->last_error);
        finding_advise(finding, (Kubectl){.in_target = true, .verb = "get pdb -A"});
    } else {
        return false;
    }
    plan_next(&finding->plan,
              "MCM deletes the pods regardless at %s, in %s. The label " LABEL_FORCE_DELETION " brings that forward to "
              "MCM's next attempt; one under way ends only when the budget allows it or the pod is gone.",
              time_format(drain_deadline(machine)).text, duration_format(drain_deadline(machine) - symptoms->now).text);
    advise_force(machine, finding);
    if (pod && machine->force_deletion)
        finding_advise(finding, (Kubectl){true, "delete", "pod/", pod->meta.name, pod->meta.namespace, NULL});
    return true;
}

static bool deletion_failing(const Symptoms *symptoms, Finding *finding) {
    const Machine *machine = symptoms->machine;
    if (!*machine->last_error || machine->task == TASK_OTHER || machine->task == TASK_CREATE)
        return false;
    cause_report_error(symptoms, REASON_DELETION_FAILING, "delete the Machine", finding);
    return true;
}

static bool volumes_attached(const Symptoms *symptoms, Finding *finding) {
    const Machine *machine = symptoms->machine;
    if (!symptoms->node || !symptoms->node->volumes_attached || machine->task == TASK_DELETE)
        return false;
    bool awaited = machine->task == TASK_DETACH; /* within a drain, nothing tells since when */
    gint64 waiting_since = machine->task_at ? machine->task_at : machine->meta.deleted_at;
    if (symptoms->now <
        (awaited ? MIN(waiting_since + DETACH_TIMEOUT, drain_deadline(machine)) : drain_deadline(machine)))
        return false;
    plan_because(&finding->plan, REASON_VOLUMES_ATTACHED, "The volumes of Node %s do not detach", machine->node_name);
    plan_next(&finding->plan,
              "Look at their CSI driver. A forced deletion has MCM delete the Node's VolumeAttachments.");
    finding_advise_on_node(finding, machine->node_name, "get", "-o 'jsonpath={.status.volumesAttached}'");
    advise_force(machine, finding);
    return true;
}

static bool deletion_slow(const Symptoms *symptoms, Finding *finding) {
    const Machine *machine = symptoms->machine;
    if (symptoms->now < drain_deadline(machine))
        return false;
    plan_because(&finding->plan, REASON_DELETION_SLOW,
                 "The Machine's drain timeout of %s has passed, and MCM reports no error",
                 duration_format(machine->mcm_timeouts.drain).text);
    plan_next(&finding->plan,
              "MCM forces the deletion when it next looks at the Machine. If it does not, its log says why.");
    finding_advise_wake(finding, machine);
    finding_advise_logs(finding, machine);
    return true;
}

bool cause_in_deletion(const Symptoms *symptoms, Finding *finding) {
    static Cause *const causes[] = {cause_mcm_down,   cause_secret_missing, cause_class_invalid, drain_blocked,
                                    deletion_failing, volumes_attached,     deletion_slow};
    bool found = foreign_finalizer(symptoms, finding);
    for (size_t i = 0; i < G_N_ELEMENTS(causes) && !found && machine_awaits_mcm(symptoms->machine); i++)
        found = causes[i](symptoms, finding);
    if (found)
        finding->since = symptoms->machine->meta.deleted_at;
    return found;
}
