#include "server/cli/report.h"

#include "handlers/reconcile/ownership.h"
#include "handlers/reconcile/preservation.h"

const char *report_state(const Case *one) {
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

static const Node *named_node(const Case *one) { return *one->machine->node_name ? one->node : NULL; }

/* MCM copies a Node's value to the Machine, so it is known without the Node too. */
const char *report_preserve(const Case *one) {
    if (!named_node(one) && *one->machine->last_applied_preserve)
        return one->machine->last_applied_preserve;
    return preservation_effective_value(one->machine, named_node(one));
}

const char *report_preserve_holder(const Case *one) {
    if (!*report_preserve(one))
        return "";
    return *one->machine->last_applied_preserve || preservation_goes_by_node(one->machine, named_node(one)) ? "Node"
                                                                                                            : "Machine";
}

const char *report_mcm(const Case *one) {
    static const char *const states[] = {[MCM_UNPROVEN] = "unknown", [MCM_ALIVE] = "alive", [MCM_DOWN] = "down"};
    return one->mcm ? states[leases_state(one->mcm)] : "assumed-alive";
}

void report_add_advice(Table *table, const Finding *finding) {
    for (size_t i = 0; i < finding->advice_count; i++)
        table_add(table, KEYS(finding->advice[i].in_target ? "Run in target:" : "Run:", finding->advice[i].command));
}

static void set_finding(cJSON *object, const Finding *finding) {
    output_set_text(object, "reason", reason_name(finding->plan.reason));
    json_set(object, cJSON_CreateBool(reason_is_held(finding->plan.reason)), "held");
    json_set(object, cJSON_CreateBool(reason_is_stuck(finding->plan.reason)), "stuck");
    output_set_time(object, "since", finding->since);
    output_set_text(object, "message", finding->plan.message);
    output_set_text(object, "next", finding->plan.next);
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

cJSON *report_machine_json(const Case *one) {
    const Machine *machine = one->machine;
    cJSON *object = cJSON_CreateObject();
    output_set_text(object, "namespace", machine->meta.namespace);
    output_set_text(object, "name", machine->meta.name);
    output_set_text(object, "state", report_state(one));
    set_finding(object, &one->finding);
    if (one->besides.plan.reason != REASON_SETTLED)
        set_finding(cJSON_AddObjectToObject(object, "besides"), &one->besides);
    output_set_text(object, "pending", one->stamps.message);
    output_set_text(object, "phase", machine->phase);
    output_set_text(object, "class", machine->class_name);
    output_set_text(object, "originalClass", machine->original_class);
    output_set_text(object, "node", ownership_node_name(machine, one->node));
    output_set_text(object, "disownedNode", machine->disowned_node);
    if (one->record)
        json_set(object, cJSON_CreateTrue(), "releasing");
    output_set_text(object, "providerID", machine->provider_id);
    output_set_text(object, "preserve", report_preserve(one));
    output_set_text(object, "preserveHolder", report_preserve_holder(one));
    output_set_text(object, "mcm", report_mcm(one));
    output_set_text(object, "mcmError", machine->last_error);
    set_last_operation(object, json_trusted(machine->last_operation));
    output_set_time(object, "preserveExpiryTime", machine->preserve_expiry);
    output_set_time(object, "creationTimestamp", machine->meta.created_at);
    output_set_time(object, "deletionTimestamp", machine->meta.deleted_at);
    return object;
}

cJSON *report_node_json(const NodeCase *one) {
    cJSON *object = cJSON_CreateObject();
    output_set_text(object, "name", one->node->meta.name);
    output_set_text(object, "state", "stuck");
    set_finding(object, &one->finding);
    return object;
}

cJSON *report_record_json(const Record *record) {
    cJSON *object = cJSON_CreateObject();
    output_set_text(object, "namespace", record->machine_namespace);
    output_set_text(object, "machine", record->machine);
    output_set_text(object, "providerID", record->provider_id);
    output_set_text(object, "node", record->node);
    output_set_text(object, "nodeDoubt", record->node_doubt);
    output_set_text(object, "class", record->class_name);
    output_set_time(object, "time", record->time);
    output_set_text(object, "reason", record->reason);
    output_set_text(object, "trigger", record_trigger_name(record->trigger));
    output_set_text(object, "user", record->user);
    output_set_text(object, "fingerprint", record->fingerprint);
    output_set_text(object, "provider", record->provider);
    output_set_text(object, "region", record->region);
    output_set_text(object, "zone", record->zone);
    output_set_text(object, "lastOperation", record->last_operation);
    output_set_text(object, "configMap", record->meta.name);
    output_set_text(object, "configMapNamespace", record->meta.namespace);
    return object;
}
