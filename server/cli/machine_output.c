#include "server/cli/machine_output.h"

#include "handlers/machine/node_ownership.h"
#include "handlers/machine/preservation.h"

const char *machine_output_state(const MachineStatus *one) {
    const Machine *machine = one->machine;
    Reason reason = one->finding.plan.reason;
    if (one->is_orphan)
        return "orphaned";
    if (machine->paused)
        return "paused";
    if (one->lacks_class)
        return "no-class";
    if (reason_is_stuck(reason))
        return "stuck";
    if (machine->preserve_expiry && !machine->meta.deleted_at)
        return "preserved";
    if (reason == REASON_INVALID_PRESERVE_VALUE)
        return "invalid";
    return machine->meta.deleted_at ? "deleting" : "ok";
}

static const Node *named_node(const MachineStatus *one) { return *one->machine->node_name ? one->node : NULL; }

/* MCM copies a Node's value to the Machine, so it is known without the Node too. */
const char *machine_output_preserve(const MachineStatus *one) {
    if (!named_node(one) && *one->machine->last_applied_preserve)
        return one->machine->last_applied_preserve;
    return preservation_effective_value(one->machine, named_node(one));
}

const char *machine_output_preserve_holder(const MachineStatus *one) {
    if (!*machine_output_preserve(one))
        return "";
    return *one->machine->last_applied_preserve || preservation_goes_by_node(one->machine, named_node(one)) ? "Node"
                                                                                                            : "Machine";
}

const char *machine_output_mcm(const MachineStatus *one) {
    static const char *const states[] = {[MCM_UNPROVEN] = "unknown", [MCM_ALIVE] = "alive", [MCM_DOWN] = "down"};
    return one->mcm ? states[mcm_liveness_state(one->mcm)] : "assumed-alive";
}

void machine_output_add_advice(Table *table, const Finding *finding) {
    for (size_t i = 0; i < finding->advice_count; i++)
        table_add(table, KEYS(finding->advice[i].in_target ? "Run in target:" : "Run:", finding->advice[i].command));
}

void machine_output_set_finding(cJSON *object, const Finding *finding) {
    output_set_text(object, "reason", reason_name(finding->plan.reason));
    json_set(object, cJSON_CreateBool(reason_is_held(finding->plan.reason)), "held");
    json_set(object, cJSON_CreateBool(reason_is_stuck(finding->plan.reason)), "stuck");
    output_set_time(object, "since", finding->since);
    output_set_time(object, "deadline", finding->deadline);
    output_set_text(object, "message", finding->plan.message);
    output_set_text(object, "next", finding->plan.next);
    machine_output_set_advice(object, finding);
}

void machine_output_set_advice(cJSON *object, const Finding *finding) {
    cJSON *commands = finding->advice_count ? cJSON_AddArrayToObject(object, "commands") : NULL;
    for (size_t i = 0; i < finding->advice_count; i++) {
        cJSON *command = cJSON_CreateObject();
        output_set_text(command, "cluster", finding->advice[i].in_target ? "target" : "control");
        output_set_text(command, "run", finding->advice[i].command);
        cJSON_AddItemToArray(commands, command);
    }
}

static void set_last_operation(cJSON *object, Json operation) {
    cJSON *copy = operation.start ? cJSON_AddObjectToObject(object, "lastOperation") : NULL;
    for (const char *const *key = KEYS("type", "state", "errorCode", "description", "lastUpdateTime"); copy && *key;
         key++) {
        g_autofree char *text = json_string(json_get(operation, *key));
        output_set_text(copy, *key, text);
    }
}

cJSON *machine_output_json(const MachineStatus *one) {
    const Machine *machine = one->machine;
    cJSON *object = cJSON_CreateObject();
    output_set_text(object, "namespace", machine->meta.namespace);
    output_set_text(object, "name", machine->meta.name);
    output_set_text(object, "state", machine_output_state(one));
    machine_output_set_finding(object, &one->finding);
    if (one->besides.plan.reason != REASON_SETTLED)
        machine_output_set_finding(cJSON_AddObjectToObject(object, "besides"), &one->besides);
    output_set_text(object, "pending", one->stamps.message);
    output_set_text(object, "phase", machine->phase);
    output_set_text(object, "class", machine->class_name);
    output_set_text(object, "originalClass", machine->original_class);
    output_set_text(object, "node", ownership_node_name(machine, one->node));
    output_set_text(object, "disownedNode", machine->disowned_node);
    if (one->record)
        json_set(object, cJSON_CreateTrue(), "releasing");
    if (machine->is_reclaim)
        json_set(object, cJSON_CreateTrue(), "reclaim");
    output_set_text(object, "providerID", machine->provider_id);
    output_set_text(object, "preserve", machine_output_preserve(one));
    output_set_text(object, "preserveHolder", machine_output_preserve_holder(one));
    output_set_text(object, "mcm", machine_output_mcm(one));
    output_set_text(object, "mcmError", machine->last_error);
    set_last_operation(object, json_trusted(machine->last_operation));
    output_set_time(object, "preserveExpiryTime", machine->preserve_expiry);
    output_set_time(object, "creationTimestamp", machine->meta.created_at);
    output_set_time(object, "deletionTimestamp", machine->meta.deleted_at);
    return object;
}

cJSON *machine_output_node_json(const NodeFinding *one) {
    cJSON *object = cJSON_CreateObject();
    output_set_text(object, "namespace", one->namespace);
    output_set_text(object, "name", one->name);
    output_set_text(object, "state", "stuck");
    machine_output_set_finding(object, &one->finding);
    return object;
}
