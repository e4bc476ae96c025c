#include "handlers/diagnosis/triggers.h"

const char *diagnosis_trigger_of_machine(const Machine *old, const Machine *now) {
    bool matters = !old || !now || TEXT_DIFFERS(phase) || TEXT_DIFFERS(last_error) || TEXT_DIFFERS(node_name) ||
                   TEXT_DIFFERS(set) || TEXT_DIFFERS(class_name) || DIFFERS(meta.deleted_at) || DIFFERS(paused) ||
                   DIFFERS(preserve_expiry) || DIFFERS(marked_for_deletion_at) ||
                   machine_awaits_mcm(old) != machine_awaits_mcm(now);
    return matters ? "machine" : NULL;
}

const char *diagnosis_trigger_of_class(const MachineClass *old, const MachineClass *now) {
    return !old || !now || DIFFERS(is_invalid) || DIFFERS(meta.deleted_at) ? "class" : NULL;
}

const char *diagnosis_trigger_of_group(const MachineGroup *old, const MachineGroup *now) {
    bool matters = !old || !now || DIFFERS(meta.generation) || DIFFERS(meta.deleted_at) || DIFFERS(is_frozen) ||
                   DIFFERS(outdated) || DIFFERS(is_observed) || TEXT_DIFFERS(deployment);
    return matters ? "pool" : NULL;
}

const char *diagnosis_trigger_of_node(const Node *old, const Node *now) {
    bool matters = !old || !now || TEXT_DIFFERS(vm) || TEXT_DIFFERS(preserve) || DIFFERS(broken_since) ||
                   DIFFERS(critical_components_taint) || DIFFERS(scale_down_since) || DIFFERS(selected_at) ||
                   DIFFERS(is_given_up) || DIFFERS(meta.deleted_at);
    return matters ? "node" : NULL;
}
