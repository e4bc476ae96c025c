#include "handlers/reconcile/ownership.h"

#include "handlers/reconcile/holds.h"

Ownership ownership_of(const Machine *machine, const Node *node, bool has_rival) {
    g_autofree char *vm = node_vm_of(machine->provider_id);
    bool both_name_a_vm = node && *vm && *node->vm, names_a_machine = node && *node->machine_name;
    if (both_name_a_vm && !g_str_equal(vm, node->vm))
        return NODE_OF_ANOTHER_VM;
    if (names_a_machine && !g_str_equal(node->machine_name, machine->meta.name))
        return NODE_OF_ANOTHER_MACHINE;
    if (has_rival)
        return NODE_DISPUTED;
    return both_name_a_vm || names_a_machine ? NODE_IS_ITS_OWN : NODE_UNPROVEN;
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

void ownership_guard_wake(const OrphanFacts *facts, Plan *plan) {
    const Machine *machine = facts->machine;
    if (!plan->wakes || !*machine->node_name)
        return;
    if (orphan_facts_lack(facts, FACT_RIVALS, plan))
        return;
    if (facts->has_rival) { /* that needs no target */
        plan->rests_on |= FACT_RIVALS;
        ownership_disown(machine, ownership_doubt(NODE_DISPUTED), plan);
        return;
    }
    if (hold_for_target(facts, FACT_NODE, plan)) {
        plan_drop_step(plan);
        return;
    }
    Ownership ownership = ownership_of(machine, facts->node, false);
    plan->rests_on |= FACT_NODE;
    if (ownership == NODE_UNPROVEN) /* then only the other Machines can tell */
        plan->rests_on |= FACT_RIVALS;
    else if (ownership != NODE_IS_ITS_OWN)
        ownership_disown(machine, ownership_doubt(ownership), plan);
}
