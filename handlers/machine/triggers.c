#include "handlers/machine/triggers.h"

const char *trigger_of_machine(const Machine *old, const Machine *now) {
    if (!now)
        return "gone";
    if (!old || TEXT_DIFFERS(meta.uid))
        return "created";
    if (DIFFERS(meta.deleted_at) || machine_awaits_mcm(old) != machine_awaits_mcm(now))
        return "deletion";
    if (DIFFERS(stamp) || DIFFERS(meta.generation))
        return "generation";
    if (TEXT_DIFFERS(phase))
        return "phase";
    if (DIFFERS(preserve_expiry) || DIFFERS(has_preserve) || TEXT_DIFFERS(preserve) ||
        TEXT_DIFFERS(last_applied_preserve))
        return "preservation";
    if (TEXT_DIFFERS(node_name))
        return "node-label";
    if (DIFFERS(class_stamp) || TEXT_DIFFERS(class_fingerprint) || TEXT_DIFFERS(class_uid) ||
        TEXT_DIFFERS(class_digest) || DIFFERS(reconcile_requested) || DIFFERS(paused) || DIFFERS(release_now) ||
        DIFFERS(carries_content) || DIFFERS(has_content) || (old->our_entry && !now->our_entry))
        return "annotation";
    if (machine_awaits_mcm(now) && (DIFFERS(force_deletion) || TEXT_DIFFERS(last_error)))
        return "deletion";
    return NULL;
}

static const char *trigger_of_draining_node(const Node *old, const Node *now) {
    if (!old || !now || TEXT_DIFFERS(meta.uid) || DIFFERS(cordon) || DIFFERS(volumes_attached))
        return "node-drain";
    return NULL;
}

const char *trigger_of_node(const Node *old, const Node *now, const Machine *machine) {
    if (machine->drain_since)
        return trigger_of_draining_node(old, now);
    if (!now || machine->meta.deleted_at)
        return NULL;
    /* Until its Node can be seen, a Machine's preservation and the content that it carries are left as they are. */
    bool matters = machine->preserve_expiry || machine->has_content || now->has_preserve || now->when_failed_returns ||
                   now->cordon != CORDON_NONE || now->is_being_replaced;
    if (!old || TEXT_DIFFERS(meta.uid))
        return matters ? "node-arrived" : NULL;
    if (DIFFERS(has_preserve) || TEXT_DIFFERS(preserve))
        return "node-preserve";
    if (DIFFERS(cordon) || (now->cordon == CORDON_MCM && DIFFERS(preserved)))
        return "node-cordon";
    return DIFFERS(critical_components_taint) || DIFFERS(is_being_replaced) ? "node-taint" : NULL;
}
