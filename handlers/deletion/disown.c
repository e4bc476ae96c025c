#include "handlers/deletion/disown.h"

#include "handlers/deletion/holds.h"

void disown_patch(cJSON *patch, const Machine *machine) {
    /* Without the label, MCM would ask the provider for a Node's name, and go to whichever Node has that now. */
    json_set(patch, machine->is_reclaim ? cJSON_CreateString(NO_SUCH_NODE) : cJSON_CreateNull(), "metadata", "labels",
             LABEL_NODE);
    patch_annotation(patch, ANNOTATION_DISOWNED_NODE, machine->node_name);
}

void disown_node(const Machine *machine, const char *doubt, Plan *plan) {
    disown_patch(plan_patch(plan, &machine->meta), machine);
    plan_because(plan, REASON_NODE_DISOWNED, "Removing the label " LABEL_NODE ", so that MCM leaves Node %s alone: %s",
                 machine->node_name, doubt);
}

void disown_before_wake(const OrphanFacts *facts, bool ends_wait, Plan *plan) {
    const Machine *machine = facts->machine;
    if (!plan->wakes || !*machine->node_name)
        return;
    if (hold_for_target(facts, FACTS(FACT_NODE, FACT_OTHER_CLAIMANT), plan)) {
        plan_drop_step(plan);
        return;
    }
    Ownership ownership = ownership_of(machine, facts->node, facts->has_other_claimant);
    plan_rests_on(plan, FACTS(FACT_NODE));
    if (ownership == NODE_UNPROVEN || ownership == NODE_DISPUTED) /* then only the other Machines can tell */
        plan_rests_on(plan, FACTS(FACT_OTHER_CLAIMANT));
    /* MCM is already draining that Node, and would delete the VM undrained if the label went now. */
    bool drain_goes_on = ownership == NODE_DISPUTED && machine->task == TASK_DRAIN && !ends_wait;
    if (ownership != NODE_IS_ITS_OWN && ownership != NODE_UNPROVEN && !drain_goes_on)
        disown_node(machine, ownership_doubt(ownership), plan);
}
