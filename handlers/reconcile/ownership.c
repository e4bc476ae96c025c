#include "handlers/reconcile/ownership.h"

#include "handlers/reconcile/holds.h"

Ownership ownership_of(const Machine *machine, const Node *node, bool has_rival) {
    g_autofree char *vm = node_vm_of(machine->provider_id);
    if (node && *vm && *node->vm)
        return g_str_equal(vm, node->vm) ? NODE_IS_ITS_OWN : NODE_OF_ANOTHER_VM;
    if (node && *node->machine_name)
        return g_str_equal(node->machine_name, machine->meta.name) ? NODE_IS_ITS_OWN : NODE_OF_ANOTHER_MACHINE;
    return has_rival ? NODE_DISPUTED : NODE_UNPROVEN;
}

const char *ownership_doubt(Ownership ownership) {
    switch (ownership) {
    case NODE_OF_ANOTHER_VM: return "its providerID is another VM's";
    case NODE_OF_ANOTHER_MACHINE: return "its label " LABEL_MACHINE_NAME " names another Machine";
    case NODE_DISPUTED: return "another Machine names it too";
    case NODE_UNPROVEN: return "nothing proves that it is this Machine's";
    default: return NULL;
    }
}

const char *ownership_node_name(const Machine *machine, const Node *found) {
    if (*machine->node_name)
        return machine->node_name;
    return found ? found->meta.name : machine->disowned_node;
}

void ownership_patch_disown(cJSON *patch, const Machine *machine) {
    json_set(patch, cJSON_CreateNull(), "metadata", "labels", LABEL_NODE);
    patch_annotation(patch, ANNOTATION_DISOWNED_NODE, machine->node_name);
}

void ownership_disown(const Machine *machine, const char *doubt, Plan *plan) {
    ownership_patch_disown(plan_patch(plan, &machine->meta), machine);
    plan_because(plan, REASON_NODE_DISOWNED, "Removing the label " LABEL_NODE ", so that MCM leaves Node %s alone: %s",
                 machine->node_name, doubt);
}

void ownership_guard_wake(const OrphanFacts *facts, bool ends_wait, Plan *plan) {
    const Machine *machine = facts->machine;
    if (!plan->wakes || !*machine->node_name)
        return;
    if (hold_for_target(facts, FACT_NODE | FACT_RIVALS, plan)) {
        plan_drop_step(plan);
        return;
    }
    Ownership ownership = ownership_of(machine, facts->node, facts->has_rival);
    plan->rests_on |= FACT_NODE;
    if (ownership == NODE_UNPROVEN || ownership == NODE_DISPUTED) /* then only the other Machines can tell */
        plan->rests_on |= FACT_RIVALS;
    /* MCM is at that Node with or without us, and would delete the VM undrained if the label went now. */
    bool drain_goes_on = ownership == NODE_DISPUTED && machine->task == TASK_DRAIN && !ends_wait;
    if (ownership != NODE_IS_ITS_OWN && ownership != NODE_UNPROVEN && !drain_goes_on)
        ownership_disown(machine, ownership_doubt(ownership), plan);
}
