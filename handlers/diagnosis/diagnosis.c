#include "handlers/diagnosis/diagnosis.h"

#include "handlers/diagnosis/causes.h"
#include "handlers/machine/node_ownership.h"
#include "handlers/objects/disruption_budget.h"

#define MCM_RESYNC (10 * MINUTE) /* MCM's longest interval between two attempts */

void diagnosis_make(const Symptoms *symptoms, Finding *finding) {
    (symptoms->machine->meta.deleted_at ? cause_in_deletion : cause_in_life)(symptoms, finding);
}

bool diagnosis_prevails(const Finding *finding, Reason loop_reason, bool is_orphan) {
    if (finding->plan.reason == REASON_SETTLED)
        return false;
    if (is_orphan) /* until it has a stand-in, MCM has no part in it */
        return loop_reason == REASON_STAND_IN_IN_USE;
    bool is_lesser = loop_reason == REASON_INVALID_PRESERVE_VALUE || loop_reason == REASON_CORDON_OWNER_UNKNOWN;
    return is_lesser || !reason_is_held(loop_reason);
}

static void take_advice(Finding *finding, Cause *cause, const Symptoms *symptoms) {
    g_auto(Finding) other = {0};
    cause(symptoms, &other);
    for (size_t i = 0; i < other.advice_count; i++)
        finding->advice[finding->advice_count++] =
            (Advice){other.advice[i].in_target, g_strdup(other.advice[i].command)};
}

void diagnosis_complete(const Symptoms *symptoms, Finding *finding) {
    const Machine *machine = symptoms->machine;
    const Node *node = symptoms->node;
    gint64 preserved_at = node && node->preserved_at ? node->preserved_at : machine->preserve_set_at;
    finding->since = machine->meta.deleted_at;
    if (symptoms->revision) {
        g_autofree char *rest =
            g_strdup_printf("--revision %s | kubectl apply -f -", integer_format(symptoms->revision).text);
        finding_advise_on_class(finding, machine, KEEPER_NAME " history", rest);
    }
    switch (finding->plan.reason) {
    case REASON_PAUSED:
        finding->since = machine->paused_at;
        finding_advise_on_machine(finding, machine, "annotate", ANNOTATION_PAUSED "-");
        break;
    case REASON_MCM_DOWN: take_advice(finding, cause_mcm_down, symptoms); break;
    case REASON_CLASS_MISSING:
        if (*machine->class_fingerprint)
            finding_advise_on_class(finding, machine, KEEPER_NAME " history", NULL);
        break;
    case REASON_CLASS_KIND_UNKNOWN: finding->since = machine->meta.created_at; break;
    case REASON_INVALID_PRESERVE_VALUE: finding->since = machine->preserve_set_at; break;
    case REASON_CORDON_OWNER_UNKNOWN:
        finding->since = preserved_at;
        finding_advise(finding, (Kubectl){true, "uncordon", "", machine->node_name, NULL, NULL});
        break;
    case REASON_REQUEST_FAILED:
    case REASON_RECORD_FAILED:
    case REASON_TARGET_UNREACHABLE: finding_advise_on_machine(finding, machine, "describe", NULL); break;
    case REASON_KEEPER_DOWN:
        finding_advise(finding,
                       (Kubectl){false, "describe", "deployment/", KEEPER_NAME, symptoms->policy->own_namespace, NULL});
        break;
    default:
        if (!machine->meta.deleted_at && machine->preserve_expiry)
            finding->since = preserved_at ? preserved_at : machine->phase_at;
        take_advice(finding, cause_secret_missing, symptoms);
    }
}

/* A preserved Machine is as somebody wants it, whatever its phase. */
bool diagnosis_needs_mcm(const Machine *machine, gint64 now) {
    if (machine->meta.deleted_at)
        return machine_awaits_mcm(machine);
    bool is_preserved = machine->preserve_expiry && now < machine->preserve_expiry + MCM_RESYNC;
    return !is_preserved && !g_strv_contains(KEYS("Running", "Available"), machine->phase);
}

bool diagnosis_needs_pods(const Symptoms *symptoms) {
    EACH (const DisruptionBudget, budget, symptoms->budgets)
        if (budget->allowed <= 0)
            return true;
    return false;
}

bool diagnosis_of_node(const Node *node, GPtrArray *machines, gint64 now, Finding *finding) {
    if (!node->meta.deleted_at || now < node->meta.deleted_at + MCM_RESYNC)
        return false;
    EACH (const Machine, machine, machines)
        if (*machine->node_name ? g_str_equal(machine->node_name, node->meta.name)
                                : ownership_of(machine, node, false) == NODE_IS_ITS_OWN)
            return false;
    finding->since = node->meta.deleted_at;
    plan_because(&finding->plan, REASON_NODE_LEFT_BEHIND, "Node %s has no Machine, and its deletion is held by %s",
                 node->meta.name, node->meta.finalizers);
    plan_next(&finding->plan, "Make sure that its VM is gone, then remove the finalizer.");
    finding_advise_unblock(finding, &node->meta);
    return true;
}
