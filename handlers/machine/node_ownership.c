#include "handlers/machine/node_ownership.h"

Ownership ownership_of(const Machine *machine, const Node *node, bool has_other_claimant) {
    g_autofree char *vm = node_vm_of(machine->provider_id);
    if (node && *vm && *node->vm)
        return g_str_equal(vm, node->vm) ? NODE_IS_ITS_OWN : NODE_OF_ANOTHER_VM;
    if (node && *node->machine_name)
        return g_str_equal(node->machine_name, machine->meta.name) ? NODE_IS_ITS_OWN : NODE_OF_ANOTHER_MACHINE;
    return has_other_claimant ? NODE_DISPUTED : NODE_UNPROVEN;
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
