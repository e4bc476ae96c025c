/* Why a Machine does not come up, or does not stay healthy. */
#include "handlers/diagnosis/causes.h"
#include "handlers/diagnosis/diagnosis.h"

#include <string.h>

static bool is_in(const Machine *machine, const char *phase) { return g_str_equal(machine->phase, phase); }

static bool has_lasted(const Symptoms *symptoms, gint64 timeout) {
    return symptoms->now >= cause_waiting_since(symptoms->machine) + timeout;
}

static bool failed_to_come_up(const Machine *machine) {
    return is_in(machine, "Failed") && machine->task == TASK_CREATE;
}

static void advise_replacement(const Symptoms *symptoms, Finding *finding) {
    if (symptoms->node)
        finding_advise_on_node(finding, symptoms->node->meta.name, "describe", NULL);
    finding_advise_on_machine(finding, symptoms->machine, "delete", "--wait=false");
}

static bool node_not_joined(const Symptoms *symptoms, Finding *finding) {
    const Machine *machine = symptoms->machine;
    bool overdue = is_in(machine, "Pending") && has_lasted(symptoms, machine->mcm_timeouts.creation);
    if (!overdue && !(failed_to_come_up(machine) && strstr(machine->last_error, "failed to join")))
        return false;
    finding->since = machine->meta.created_at;
    plan_because(&finding->plan, REASON_NODE_NOT_JOINED, "The VM %s exists, but Node %s has not %s within %s",
                 machine->provider_id, machine->node_name, symptoms->node ? "become ready" : "joined",
                 duration_format(machine->mcm_timeouts.creation).text);
    plan_next(&finding->plan,
              "Look at the VM's console log, its network and the userData of MachineClass %s. Then "
              "delete the Machine; a MachineSet makes a new one.",
              machine->class_name);
    advise_replacement(symptoms, finding);
    return true;
}

static bool creation_failing(const Symptoms *symptoms, Finding *finding) {
    const Machine *machine = symptoms->machine;
    if (!is_in(machine, "CrashLoopBackOff") && !failed_to_come_up(machine))
        return false;
    cause_report_error(symptoms, REASON_CREATION_FAILING, "create the VM", finding);
    if (is_in(machine, "Failed")) /* MCM has given it up */
        advise_replacement(symptoms, finding);
    return true;
}

static bool unhealthy(const Symptoms *symptoms, Finding *finding) {
    const Machine *machine = symptoms->machine;
    bool overdue = (is_in(machine, "Unknown") && has_lasted(symptoms, machine->mcm_timeouts.health)) ||
                   (is_in(machine, "InPlaceUpdating") && has_lasted(symptoms, machine->mcm_timeouts.in_place_update));
    if (!overdue && !is_in(machine, "Failed") && !is_in(machine, "InPlaceUpdateFailed"))
        return false;
    finding->since = cause_waiting_since(machine);
    plan_because(&finding->plan, REASON_UNHEALTHY, "The Machine is %s, and has not been replaced; its Node is %s",
                 machine->phase, *machine->node_name ? machine->node_name : "unknown");
    if (machine->is_never_replaced || g_str_has_prefix(machine->phase, "InPlace")) {
        plan_next(&finding->plan, "Mend the Node. Its pool is set up to keep its VMs, which may be hard to get again.");
        finding_advise_on_node(finding, machine->node_name, "describe", NULL);
        return true;
    }
    plan_next(&finding->plan,
              "MCM replaces one Machine of a MachineDeployment at a time, and none without a MachineSet. "
              "Mend the Node, or delete the Machine.");
    advise_replacement(symptoms, finding);
    return true;
}

/* Whatever else it is in, MCM should have moved it on. */
static bool not_processed(const Symptoms *symptoms, Finding *finding) {
    const Machine *machine = symptoms->machine;
    if (g_strv_contains(KEYS("Unknown", "InPlaceUpdating"), machine->phase) ||
        !has_lasted(symptoms, machine->mcm_timeouts.creation))
        return false;
    finding->since = cause_waiting_since(machine);
    plan_because(&finding->plan, REASON_NOT_PROCESSED, "MCM has left the Machine %s%.64s for over %s",
                 *machine->phase ? "in the phase " : "without a phase", machine->phase,
                 duration_format(machine->mcm_timeouts.creation).text);
    plan_next(&finding->plan, "Wake MCM. If that changes nothing, its log says why, such as that it is frozen.");
    finding_advise_wake(finding, machine);
    finding_advise_logs(finding, machine);
    return true;
}

bool cause_in_life(const Symptoms *symptoms, Finding *finding) {
    static Cause *const causes[] = {node_not_joined, creation_failing, unhealthy, not_processed};
    bool settled = !diagnosis_needs_mcm(symptoms->machine, symptoms->now);
    if (!settled && cause_mcm_down(symptoms, finding))
        return true;
    if (cause_secret_missing(symptoms, finding) || cause_class_invalid(symptoms, finding))
        return true;
    for (size_t i = 0; i < G_N_ELEMENTS(causes) && !settled; i++)
        if (causes[i](symptoms, finding))
            return true;
    return false;
}
