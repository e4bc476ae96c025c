/* The whole tables of whose Node it is, and of what a wake does about that. */
#include "handlers/machine/node_ownership.h"
#include "tests/unit/deletion/world.h"

static bool ownership_holds(size_t *digits) {
    static const struct {
        const char *provider_id;
        int vm; /* 0 for none */
    } ids[] = {{"", 0},     {"aws:///", 0},          {"aws:///eu-1/i-0a", 1}, {"aws:///eu-1b/I-0A", 1},
               {"i-0a", 1}, {"aws:///eu-1/i-0ab", 2}};
    static const char *const labels[] = {"", "m", "other"};
    size_t mine = unit_digit(digits, G_N_ELEMENTS(ids)), its = unit_digit(digits, G_N_ELEMENTS(ids)),
           label = unit_digit(digits, 3);
    bool has_other_claimant = unit_digit(digits, 2), exists = unit_digit(digits, 2);
    g_autoptr(Machine) machine = unit_view(
        machine_parse, KIND_MACHINE, "{'metadata':{'name':'m'},'spec':{'providerID':'%s'}}", ids[mine].provider_id);
    g_autoptr(Node) node = unit_view(
        node_parse, KIND_NODE, "{'metadata':{'labels':{'" LABEL_MACHINE_NAME "':'%s'}},'spec':{'providerID':'%s'}}",
        labels[label], ids[its].provider_id);

    bool comparable = exists && ids[mine].vm && ids[its].vm;
    bool proof = comparable ? ids[mine].vm == ids[its].vm : exists && label == 1;
    bool contradiction = !proof && (comparable || (exists && label == 2) || has_other_claimant);
    Ownership ownership = ownership_of(machine, exists ? node : NULL, has_other_claimant);
    return (ownership == NODE_IS_ITS_OWN) == (proof && !contradiction) &&
           (ownership == NODE_UNPROVEN) == (!proof && !contradiction) &&
           !ownership_doubt(ownership) == (ownership == NODE_IS_ITS_OWN);
}

TEST(node_is_a_machines_own_with_proof_whoever_else_names_it) { unit_table(ownership_holds, 432); }

static bool wake_holds(size_t *digits) {
    static const char *const vms[] = {"vm-1", "vm-2", ""};
    World world = world_new();
    size_t cause = unit_digit(digits, 3);
    switch (cause) { /* each reason to wake MCM */
    case 0: world.has_class = false; break;
    case 1: world.machine.missing_secret = "credentials"; break;
    default: world.machine.reconcile_requested = true;
    }
    size_t vm = unit_digit(digits, 3);
    world.node.vm = vms[vm];
    world.has_node = unit_digit(digits, 2);
    world.has_other_claimant = unit_digit(digits, 2);
    world.target = (Target)unit_digit(digits, TARGET_KINDS);
    bool labelled = unit_digit(digits, 2);
    world.machine.node_name = labelled ? "n" : "";

    world.machine.task = unit_digit(digits, 2) ? TASK_DRAIN : TASK_OTHER;

    bool held = labelled && world.target == TARGET_FAILS;
    bool is_known = world.target == TARGET_ANSWERS && world.has_node && vm != 2;
    bool mcm_is_there_anyway = cause == 2 && world.machine.task == TASK_DRAIN;
    bool disowned = labelled && !held && (is_known ? vm == 1 : world.has_other_claimant && !mcm_is_there_anyway);
    world_play(&world, 0);
    return !world.broke_a_rule && !!(world.did & DID_DISOWN) == disowned && !(world.did & DID_WAKE) == held &&
           !!(world.did & DID_EXTEND) == (!held && !mcm_is_there_anyway) &&
           (world.rests_at == REASON_TARGET_UNREACHABLE) == held &&
           g_str_equal(ownership_node_name(&world.machine, NULL), labelled ? "n" : "");
}

TEST(no_wake_sends_mcm_to_somebody_elses_node) { unit_table(wake_holds, 432); }
