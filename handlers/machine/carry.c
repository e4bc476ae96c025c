#include "handlers/machine/carry.h"

#include "handlers/objects/snapshot.h"

#include <string.h>

bool carry_can_hold(const Machine *machine, const char *content) {
    return strlen(content) <= MAX_CARRIED_CONTENT && machine_has_room(machine, strlen(content));
}

/* Gardener deletes a class only after its rolling update, and has stopped wanting it before. */
static bool is_losing_class(const CarryFacts *facts) {
    const MachineClass *class = facts->class;
    return !class || class->meta.deleted_at || class->stand_in || (facts->node && facts->node->is_being_replaced);
}

Carry carry_judge(const CarryFacts *facts) {
    const Machine *machine = facts->machine;
    const MachineClass *followed = facts->published->class;
    if (machine->paused || machine->meta.deleted_at || machine->is_reclaim || *machine->unknown_class_kind ||
        !*machine->class_fingerprint)
        return CARRY_AS_IT_IS;
    bool is_current = followed && g_str_equal(followed->fingerprint.hex, machine->class_fingerprint);
    if (is_current && facts->published->is_unsaved)
        return machine->carries_content || !carry_can_hold(machine, followed->content) ? CARRY_AS_IT_IS : CARRY_NOW;
    if (is_losing_class(facts))
        return machine->carries_content ? CARRY_AS_IT_IS : CARRY_IF_MCM_LIVES;
    return machine->has_content && is_current && !facts->node_is_unknown ? CARRY_NO_MORE : CARRY_AS_IT_IS;
}

void carry_decide(const Machine *machine, const char *content, Plan *plan) {
    patch_annotation(plan_patch(plan, &machine->meta), ANNOTATION_CLASS_CONTENT, content);
    if (content)
        plan_because(plan, REASON_CONTENT_CARRIED,
                     "Putting the content of MachineClass %s on the Machine, in case nothing else is left of it",
                     machine->class_name);
    else
        plan_because(plan, REASON_CONTENT_DROPPED, "Taking the class's content off the Machine: MachineClass %s lasts",
                     machine->class_name);
}

void carry_patch_published(cJSON *patch, const Machine *machine, const PublishedRevision *published) {
    const MachineClass *class = published->class;
    bool is_outdated = machine->has_content && !g_str_equal(machine->class_fingerprint, class->fingerprint.hex);
    if (is_outdated || (published->is_unsaved && carry_can_hold(machine, class->content)))
        patch_annotation(patch, ANNOTATION_CLASS_CONTENT,
                         carry_can_hold(machine, class->content) ? class->content : NULL);
}

void carry_decide_snapshot(const Machine *machine, const char *content, const Policy *policy, Plan *plan) {
    cJSON *snapshot = snapshot_build(machine->meta.namespace, machine_own_class(machine), content);
    plan_step(plan, write_create(KIND_SNAPSHOT, policy->state_namespace, snapshot));
    plan_because(plan, REASON_SNAPSHOT_SAVED, "Saving the snapshot with fingerprint %s, which the Machine has brought",
                 machine->class_fingerprint);
}
