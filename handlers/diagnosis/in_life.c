/* Why a Machine does not come up, or does not stay healthy. */
#include "handlers/diagnosis/causes.h"
#include "handlers/diagnosis/diagnosis.h"
#include "handlers/machine/node_ownership.h"
#include "handlers/objects/pod.h"

#define COMPONENTS_START (5 * MINUTE) /* every new Node has Gardener's taint while its images are pulled */
#define SCALE_DOWN_TIMEOUT HOUR
#define MAX_NAMED_PODS 5

static bool is_in(const Machine *machine, const char *phase) { return g_str_equal(machine->phase, phase); }

static bool has_lasted(const Symptoms *symptoms, gint64 timeout) {
    return symptoms->now >= cause_waiting_since(symptoms->machine) + timeout;
}

static void advise_replacement(const Symptoms *symptoms, Finding *finding) {
    if (symptoms->node)
        finding_advise_on_node(finding, symptoms->node->meta.name, "describe", NULL);
    finding_advise_on_machine(finding, symptoms->machine, "delete", "--wait=false");
}

/* For people, as in "Node n has DiskPressure". The caller frees it. */
static char *describe_condition(const char *type) {
    return g_str_equal(type, "Ready") ? g_strdup("is not Ready") : g_strdup_printf("has %.64s", type);
}

/* MCM puts the taint back after an in-place update. */
static gint64 tainted_since(const Node *node) { return MAX(node->meta.created_at, node->updated_at); }

bool diagnosis_awaits_components(const Machine *machine, const Node *node, gint64 now) {
    if (!node || !node->is_ready || !node->critical_components_taint || machine->meta.deleted_at)
        return false;
    return now >= tainted_since(node) + COMPONENTS_START || machine_failed_to_start(machine) ||
           (is_in(machine, "Pending") && now >= machine->meta.created_at + machine->mcm_timeouts.creation);
}

static bool critical_components(const Symptoms *symptoms, Finding *finding) {
    const Node *node = symptoms->node;
    if (!diagnosis_awaits_components(symptoms->machine, node, symptoms->now))
        return false;
    g_autoptr(GString) pods = g_string_new(NULL);
    int count = 0;
    EACH (const Pod, pod, symptoms->pods) {
        if (!pod->is_critical || pod->is_ready || pod->has_finished || ++count > MAX_NAMED_PODS)
            continue;
        g_string_append_printf(pods, "%s%s/%s", count > 1 ? ", " : "; not ready: ", pod->meta.namespace,
                               pod->meta.name);
        if (count == 1)
            finding_advise(finding, (Kubectl){true, "describe", "pod/", pod->meta.name, pod->meta.namespace, NULL});
    }
    finding->since = tainted_since(node);
    finding->cause = g_strdup("The Node is Ready, but keeps the taint " TAINT_CRITICAL_COMPONENTS);
    plan_because(&finding->plan, REASON_CRITICAL_COMPONENTS_NOT_READY,
                 "Node %s is Ready, but keeps the taint " TAINT_CRITICAL_COMPONENTS "%s%s", node->meta.name, pods->str,
                 count > MAX_NAMED_PODS ? " and more" : "");
    plan_next(&finding->plan, "Gardener removes the taint once the Node's critical pods and CSI drivers are ready; the "
                              "Node's Events name those that it waits for. A new Machine would meet the same fault.");
    finding_advise_on_node(finding, node->meta.name, "describe", NULL);
    return true;
}

static bool node_not_joined(const Symptoms *symptoms, Finding *finding) {
    const Machine *machine = symptoms->machine;
    bool overdue = is_in(machine, "Pending") && has_lasted(symptoms, machine->mcm_timeouts.creation);
    if (!overdue && !(machine_failed_to_start(machine) && machine_failed_to_join(machine)))
        return false;
    finding->since = machine->meta.created_at;
    g_autofree char *condition = describe_condition(machine->bad_condition);
    plan_because(&finding->plan, REASON_NODE_NOT_JOINED, "The VM %s exists, but Node %s has not %s within %s%s%s",
                 machine->provider_id, machine->node_name,
                 symptoms->node || *machine->bad_condition ? "become ready" : "joined",
                 duration_format(machine->mcm_timeouts.creation).text, *machine->bad_condition ? ": it " : "",
                 *machine->bad_condition ? condition : "");
    plan_next(&finding->plan,
              "Look at the VM's console log, its network and the userData of MachineClass %s. Then "
              "delete the Machine; a MachineSet makes a new one.",
              machine->class_name);
    advise_replacement(symptoms, finding);
    return true;
}

static bool creation_failing(const Symptoms *symptoms, Finding *finding) {
    const Machine *machine = symptoms->machine;
    if (!is_in(machine, "CrashLoopBackOff") && !machine_failed_to_start(machine))
        return false;
    cause_report_error(symptoms, REASON_CREATION_FAILING, "create the VM", finding);
    if (is_in(machine, "Failed")) /* MCM has given it up */
        advise_replacement(symptoms, finding);
    return true;
}

char *diagnosis_node_fault(const Machine *machine, const Node *node, bool sees_nodes) {
    if (!node && sees_nodes && *machine->node_name)
        return g_strdup(" is missing");
    const char *type = machine->bad_condition;
    if (!*type && node && node->broken_since)
        type = node->is_ready ? "ReadonlyFilesystem" : "Ready";
    g_autofree char *condition = describe_condition(type);
    return *type ? g_strconcat(" ", condition, NULL) : NULL;
}

static bool unhealthy(const Symptoms *symptoms, Finding *finding) {
    const Machine *machine = symptoms->machine;
    bool overdue = (is_in(machine, "Unknown") && has_lasted(symptoms, machine->mcm_timeouts.health)) ||
                   (is_in(machine, "InPlaceUpdating") && has_lasted(symptoms, machine->mcm_timeouts.in_place_update));
    if (!overdue && !is_in(machine, "Failed") && !is_in(machine, "InPlaceUpdateFailed"))
        return false;
    finding->since = cause_waiting_since(machine);
    g_autofree char *fault = diagnosis_node_fault(machine, symptoms->node, symptoms->sees_nodes);
    plan_because(&finding->plan, REASON_UNHEALTHY, "The Machine is %s, and has not been replaced; its Node %s%s%s",
                 machine->phase, fault ? "" : "is ", *machine->node_name ? machine->node_name : "unknown",
                 fault ? fault : "");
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
    finding_advise_logs(finding, machine->meta.namespace);
    return true;
}

static void advise_on_unnoticed(const Symptoms *symptoms, Finding *finding) {
    plan_next(&finding->plan, "MCM should have noticed that. Wake it, so that it replaces the Machine after its health "
                              "timeout. If the phase stays, its log says why.");
    finding_advise_wake(finding, symptoms->machine);
    finding_advise_logs(finding, symptoms->machine->meta.namespace);
}

/* MCM goes by the Node's name alone, and so does a drain. */
static bool node_of_another_vm(const Symptoms *symptoms, Finding *finding) {
    const Machine *machine = symptoms->machine;
    const Node *node = symptoms->node;
    if (!node || !is_in(machine, "Running") || ownership_of(machine, node, false) != NODE_OF_ANOTHER_VM)
        return false;
    finding->since = MAX(node->meta.created_at, machine->meta.created_at);
    finding->cause = g_strdup("The Machine says Running, but its Node runs on another VM");
    plan_because(&finding->plan, REASON_NODE_OF_ANOTHER_VM,
                 "The Machine says Running, but Node %s runs on the VM %s, and not on %s", node->meta.name, node->vm,
                 machine->provider_id);
    plan_next(&finding->plan, "Its own VM is probably gone, and the Node's name has been reused. Deleting the Machine "
                              "as it is would drain and delete that Node, so point it at no Node first.");
    finding_advise_on_machine(finding, machine, "label", LABEL_NODE "=no-such-node.invalid --overwrite");
    finding_advise_on_machine(finding, machine, "delete", "--wait=false");
    return true;
}

static bool node_lost(const Symptoms *symptoms, Finding *finding) {
    const Machine *machine = symptoms->machine;
    const Node *node = symptoms->node;
    if (!is_in(machine, "Running") || !*machine->node_name)
        return false;
    if (!node && symptoms->sees_nodes) {
        plan_because(&finding->plan, REASON_NODE_MISSING, "The Machine says Running, but Node %s does not exist",
                     machine->node_name);
    } else if (node && node->broken_since &&
               symptoms->now >= node->broken_since + MAX(machine->mcm_timeouts.health, MINUTE)) {
        g_autofree char *fault = diagnosis_node_fault(machine, node, true);
        finding->since = node->broken_since;
        plan_because(&finding->plan, REASON_UNHEALTHY, "The Machine says Running, but Node %s%s", node->meta.name,
                     fault);
    } else {
        return false;
    }
    advise_on_unnoticed(symptoms, finding);
    return true;
}

static bool scale_down_stalled(const Symptoms *symptoms, Finding *finding) {
    const Machine *machine = symptoms->machine;
    gint64 tainted_at = symptoms->node ? symptoms->node->scale_down_since : 0;
    gint64 since = tainted_at ? tainted_at : machine->marked_for_deletion_at;
    if (!since || symptoms->now < since + SCALE_DOWN_TIMEOUT)
        return false;
    finding->since = since;
    plan_because(&finding->plan, REASON_SCALE_DOWN_STALLED,
                 "The autoscaler marked %s %s for deletion at %s, and nothing has followed",
                 tainted_at ? "Node" : "Machine", tainted_at ? machine->node_name : machine->meta.name,
                 time_format(since).text);
    plan_next(&finding->plan, "The autoscaler's log says why. Deleting the Machine gives the pool a fresh one, which "
                              "the autoscaler removes if it is not needed.");
    finding_advise_on_machine(finding, machine, "delete", "--wait=false");
    return true;
}

static bool first_of(Cause *const *causes, const Symptoms *symptoms, Finding *finding) {
    for (; *causes; causes++)
        if ((*causes)(symptoms, finding))
            return true;
    return false;
}

bool cause_in_life(const Symptoms *symptoms, Finding *finding) {
    static Cause *const unsettled[] = {
        cause_mcm_down,  cause_secret_missing, cause_class_invalid, cause_reported, critical_components,
        node_not_joined, creation_failing,     unhealthy,           not_processed,  NULL};
    static Cause *const running[] = {cause_secret_missing, cause_class_invalid, cause_reported,
                                     node_of_another_vm,   node_lost,           cause_in_drain,
                                     critical_components,  scale_down_stalled,  NULL};
    static Cause *const preserved[] = {cause_secret_missing, cause_class_invalid, NULL};
    if (diagnosis_is_preserved(symptoms->machine, symptoms->now))
        return first_of(preserved, symptoms, finding);
    return first_of(diagnosis_needs_mcm(symptoms->machine, symptoms->now) ? unsettled : running, symptoms, finding);
}
