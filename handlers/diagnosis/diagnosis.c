#include "handlers/diagnosis/diagnosis.h"

#include "handlers/diagnosis/causes.h"
#include "handlers/objects/disruption_budget.h"

void diagnosis_make(const Symptoms *symptoms, Finding *finding) {
    (symptoms->machine->meta.deleted_at ? cause_in_deletion : cause_in_life)(symptoms, finding);
}

bool diagnosis_prevails(const Finding *finding, Reason loop_reason, bool is_orphan) {
    if (finding->plan.reason == REASON_SETTLED)
        return false;
    if (is_orphan) /* until it has a stand-in, MCM has no part in it */
        return loop_reason == REASON_STAND_IN_IN_USE ||
               (loop_reason == REASON_MCM_DOWN && finding->plan.reason == REASON_NAMESPACE_TERMINATING);
    bool is_lesser = loop_reason == REASON_INVALID_PRESERVE_VALUE || loop_reason == REASON_CORDON_OWNER_UNKNOWN;
    return is_lesser || !reason_is_held(loop_reason);
}

static void take_advice(Finding *finding, Cause *cause, const Symptoms *symptoms) {
    g_auto(Finding) other = {0};
    cause(symptoms, &other);
    finding_copy_advice(finding, &other);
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
        if (!machine->meta.deleted_at)
            finding_advise_on_machine(finding, machine, KEEPER_NAME " preserve", "--for 1d");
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

bool diagnosis_is_preserved(const Machine *machine, gint64 now) {
    return machine->preserve_expiry && now < machine->preserve_expiry + MCM_RESYNC;
}

bool diagnosis_needs_mcm(const Machine *machine, gint64 now) {
    if (machine->meta.deleted_at)
        return machine_awaits_mcm(machine);
    return !diagnosis_is_preserved(machine, now) && !g_strv_contains(KEYS("Running", "Available"), machine->phase);
}

bool diagnosis_needs_target(Reason reason) {
    switch (reason) {
    case REASON_DRAIN_BLOCKED:
    case REASON_DRAIN_FAILING:
    case REASON_VOLUMES_ATTACHED:
    case REASON_CRITICAL_COMPONENTS_NOT_READY:
    case REASON_UNHEALTHY:
    case REASON_NODE_MISSING:
    case REASON_NODE_OF_ANOTHER_VM:
    case REASON_SCALE_DOWN_STALLED: return true;
    default: return false;
    }
}

bool diagnosis_needs_pods(const Symptoms *symptoms) {
    const Machine *machine = symptoms->machine;
    if (!symptoms->node)
        return false;
    if (!diagnosis_draining_since(machine, symptoms->node))
        return diagnosis_awaits_components(machine, symptoms->node, symptoms->now);
    EACH (const DisruptionBudget, budget, symptoms->budgets)
        if (budget->allowed <= 0)
            return true;
    return *machine->last_error && machine->task != TASK_CREATE && machine->task != TASK_OTHER;
}
