/* Why MCM's drain of a Node does not end, before a deletion or before an in-place update. */
#include "handlers/diagnosis/causes.h"
#include "handlers/diagnosis/diagnosis.h"
#include "handlers/objects/disruption_budget.h"

#include <string.h>

/* In a rolling update a budget is spent until the evicted pod's successor is ready. That is no fault. */
#define BUDGET_RECOVERY (5 * MINUTE)

static bool has_drain_error(const Machine *machine) {
    return *machine->last_error && machine->task == (machine->meta.deleted_at ? TASK_DRAIN : TASK_IN_PLACE_DRAIN);
}

gint64 diagnosis_draining_since(const Machine *machine, const Node *node) {
    if (machine->meta.deleted_at) {
        bool is_over = machine->task == TASK_DETACH || machine->task == TASK_DELETE;
        return machine_awaits_mcm(machine) && !is_over ? machine->meta.deleted_at : 0;
    }
    if (node)
        return node->selected_at;
    return has_drain_error(machine) ? machine->task_at : 0;
}

/* Without MCM's own words around it. The caller frees it. */
static char *drain_error(const Machine *machine) {
    const char *text = machine->last_error, *end = strstr(text, ". Will retry in next sync");
    if (g_str_has_prefix(text, "Drain failed due to - "))
        text += strlen("Drain failed due to - ");
    return g_strndup(text, MIN(end && end > text ? (size_t)(end - text) : strlen(text), 700));
}

static bool is_forced(const Machine *machine) {
    return machine->meta.deleted_at ? machine->force_deletion : machine->force_drain;
}

static const char *force_label(const Machine *machine) {
    return machine->meta.deleted_at ? LABEL_FORCE_DELETION : LABEL_FORCE_DRAIN;
}

static void advise_force(const Machine *machine, Finding *finding) {
    g_autofree char *rest = g_strconcat(force_label(machine), "=True --overwrite", NULL);
    if (!is_forced(machine))
        finding_advise_on_machine(finding, machine, "label", rest);
}

/* Without the Node, the start of a drain before an in-place update is not known. */
static gint64 timeout_at(const Symptoms *symptoms) {
    const Machine *machine = symptoms->machine;
    bool is_known = machine->meta.deleted_at || symptoms->node;
    return is_known ? diagnosis_draining_since(machine, symptoms->node) + machine->mcm_timeouts.drain : 0;
}

/* MCM deletes a pod after spec.maxEvictRetries refusals in one attempt. But it ends an attempt at the first refusal by
 * a budget whose pods are all healthy, and then only the drain's timeout counts. */
static gint64 deadline_for(const Symptoms *symptoms, const DisruptionBudget *budget) {
    const Machine *machine = symptoms->machine;
    bool ends_attempts = !budget || (budget->expected > 0 && budget->healthy >= budget->expected);
    if (machine->max_evict_retries < 0 || (ends_attempts && machine->max_evict_retries > 0))
        return timeout_at(symptoms);
    gint64 began_at = MAX(diagnosis_draining_since(machine, symptoms->node), machine->task_at);
    return MIN(timeout_at(symptoms), began_at + machine->max_evict_retries * MCM_EVICTION_INTERVAL);
}

static void tell_deadline(const Symptoms *symptoms, gint64 deadline, const char *first, Finding *finding) {
    finding->deadline = deadline > symptoms->now ? deadline : 0;
    g_autofree char *when = finding->deadline ? g_strconcat("at ", time_format(deadline).text, NULL)
                                              : g_strdup("once its retries or the drain's timeout are used up");
    plan_next(&finding->plan,
              "%sMCM deletes the pods regardless %s. The label %s brings that forward to MCM's next attempt; one "
              "under way ends only when the pod may go or is gone.",
              first, when, force_label(symptoms->machine));
}

static bool is_recovering(const DisruptionBudget *budget, gint64 now) {
    return budget->healthy < budget->expected && now < budget->spent_at + BUDGET_RECOVERY;
}

static const Pod *find_blocked_pod(const Symptoms *symptoms, const DisruptionBudget **found) {
    EACH (const DisruptionBudget, budget, symptoms->budgets)
        EACH (const Pod, pod, is_recovering(budget, symptoms->now) ? NULL : symptoms->pods)
            if (!pod->stays_on_node && disruption_budget_blocks(budget, pod)) {
                *found = budget;
                return pod;
            }
    return NULL;
}

static bool drain_blocked(const Symptoms *symptoms, Finding *finding) {
    const Machine *machine = symptoms->machine;
    const DisruptionBudget *budget = NULL;
    const Pod *pod = symptoms->now < timeout_at(symptoms) ? find_blocked_pod(symptoms, &budget) : NULL;
    if (pod) {
        finding->cause =
            g_strdup_printf("PodDisruptionBudget %s/%s allows no eviction", budget->meta.namespace, budget->meta.name);
        plan_because(&finding->plan, REASON_DRAIN_BLOCKED, "%s of pod %s from Node %s", finding->cause, pod->meta.name,
                     machine->node_name);
        finding_advise(finding, (Kubectl){true, "describe", "pdb/", budget->meta.name, budget->meta.namespace, NULL});
    } else if (has_drain_error(machine)) {
        g_autofree char *error = drain_error(machine);
        plan_because(&finding->plan, REASON_DRAIN_BLOCKED, "MCM cannot drain Node %s: %s", machine->node_name, error);
        finding_advise(finding, (Kubectl){.in_target = true, .verb = "get pdb -A"});
    } else {
        return false;
    }
    tell_deadline(symptoms, deadline_for(symptoms, budget), "", finding);
    advise_force(machine, finding);
    if (pod && is_forced(machine))
        finding_advise(finding, (Kubectl){true, "delete", "pod/", pod->meta.name, pod->meta.namespace, NULL});
    return true;
}

/* MCM's errors have a pod's name in quotes, or after its namespace. */
static bool is_named_in_error(const Machine *machine, const Pod *pod) {
    g_autofree char *quoted = g_strconcat("pod \"", pod->meta.name, "\"", NULL);
    g_autofree char *qualified = g_strconcat("pod ", pod->meta.namespace, "/", pod->meta.name, " ", NULL);
    return strstr(machine->last_error, quoted) || strstr(machine->last_error, qualified);
}

static const Pod *find_named_pod(const Symptoms *symptoms) {
    EACH (const Pod, pod, symptoms->pods)
        if (is_named_in_error(symptoms->machine, pod))
            return pod;
    return NULL;
}

bool diagnosis_pod_matters(const Symptoms *symptoms, const Pod *pod) {
    EACH (const DisruptionBudget, budget, symptoms->budgets)
        if (!pod->stays_on_node && disruption_budget_blocks(budget, pod))
            return true;
    return (pod->is_critical && !pod->is_ready) || is_named_in_error(symptoms->machine, pod);
}

static void drain_failing(const Symptoms *symptoms, Finding *finding) {
    const Machine *machine = symptoms->machine;
    const Pod *pod = find_named_pod(symptoms);
    g_autofree char *error = drain_error(machine);
    if (pod && pod->meta.deleted_at && *pod->meta.finalizers) {
        plan_because(&finding->plan, REASON_DRAIN_FAILING, "MCM cannot drain Node %s: pod %s/%s is held by %s",
                     machine->node_name, pod->meta.namespace, pod->meta.name, pod->meta.finalizers);
        tell_deadline(symptoms, timeout_at(symptoms),
                      "Get the finalizer's controller running, or remove the finalizer if that is gone for good. ",
                      finding);
        finding_advise_unblock(finding, &pod->meta);
        return;
    }
    plan_because(&finding->plan, REASON_DRAIN_FAILING, "MCM cannot drain Node %s: %s", machine->node_name, error);
    tell_deadline(symptoms, timeout_at(symptoms), "Mend what keeps the pod from leaving; MCM tries again by itself. ",
                  finding);
    if (pod)
        finding_advise(finding, (Kubectl){true, "describe", "pod/", pod->meta.name, pod->meta.namespace, NULL});
    else
        finding_advise(
            finding, (Kubectl){true, "get pods -A --field-selector", "spec.nodeName=", machine->node_name, NULL, NULL});
    advise_force(machine, finding);
}

bool cause_in_drain(const Symptoms *symptoms, Finding *finding) {
    const Machine *machine = symptoms->machine;
    gint64 since = diagnosis_draining_since(machine, symptoms->node);
    if (!since)
        return false;
    if (has_drain_error(machine) && !strstr(machine->last_error, "disruption budget"))
        drain_failing(symptoms, finding);
    else if (!drain_blocked(symptoms, finding))
        return false;
    finding->since = since;
    return true;
}
