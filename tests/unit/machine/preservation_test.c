/* The whole decision table. Each row is played to its end, and that end is compared with the rules. */
#include "handlers/machine/preservation.h"
#include "tests/unit/unit.h"

#include <stdio.h>

static const char *const values[] = {"", "now", "when-failed", "false", "auto-preserved", "typo"};
static const char *const phases[] = {"Running", "Failed", "Unknown", "Pending", "Terminating", ""};
static const gint64 expiries[] = {0, NOW - SECOND, NOW + HOUR};

typedef enum {
    NOBODY,
    BY_MCM,
    BY_OPERATOR,
    BY_BOTH,
    BY_MCM_FOR_AUTOSCALER,
    BY_MCM_IN_PLACE,
    BY_UNKNOWN,
    BY_FORGOTTEN,
    BY_FORGOTTEN_MCM,
    BY_FORGOTTEN_OPERATOR,
    BY_OPERATOR_NOTED_AS_MCM,
    CORDONERS
} Cordoner;

#define OWNER(manager) "{'manager':'" manager "','fieldsV1':{'f:spec':{'f:unschedulable':{}}}}"

static Node *cordoned_node(Cordoner who) {
    static const char *const owners[] = {[NOBODY] = "",
                                         [BY_OPERATOR] = OWNER("kubectl"),
                                         [BY_UNKNOWN] = "",
                                         [BY_FORGOTTEN] = OWNER("ancient-changes"),
                                         [BY_FORGOTTEN_MCM] = OWNER("ancient-changes"),
                                         [BY_FORGOTTEN_OPERATOR] = OWNER("ancient-changes"),
                                         [BY_OPERATOR_NOTED_AS_MCM] = OWNER("kubectl"),
                                         [BY_BOTH] = OWNER("machine-controller") "," OWNER("kubectl")};
#define NOTE(manager) ",'" ANNOTATION_CORDONED_BY "':'" manager "'"
    static const char *const notes[CORDONERS] = {[BY_FORGOTTEN_MCM] = NOTE("machine-controller"),
                                                 [BY_FORGOTTEN_OPERATOR] = NOTE("kubectl"),
                                                 [BY_OPERATOR_NOTED_AS_MCM] = NOTE("machine-controller")};
    return unit_view(node_parse, KIND_NODE,
                     "{'metadata':{'name':'n','labels':{'%s':''},'managedFields':[%s],'annotations':{'%s':'true'%s}},"
                     "'spec':{'unschedulable':%s,'taints':[{'key':'" TAINT_PRESERVED "'},{'key':'%s'}]}}",
                     who == BY_MCM_IN_PLACE ? LABEL_SELECTED_FOR_UPDATE : "other",
                     owners[who] ? owners[who] : OWNER("machine-controller-aws"), ANNOTATION_SCALE_DOWN_DISABLED_BY_MCM,
                     notes[who] ? notes[who] : "", who == NOBODY ? "false" : "true",
                     who == BY_MCM_FOR_AUTOSCALER ? TAINT_AUTOSCALER : "other");
}

/* Does to the views what the API server would do with the patch. Returns the step's number in the design. */
static int apply(const Write *write, Machine *machine, Node *node) {
    bool to_node = write->kind == KIND_NODE;
    CU_ASSERT_PTR_NOT_NULL(unit_writes(write, KEYS("metadata", "resourceVersion")));
    if (unit_writes(write, KEYS("status", "conditions"))) {
        node->preserved = PRESERVED_STOPPED;
        return 1;
    }
    if (unit_writes(write, KEYS("spec", "taints"))) {
        node->preserved_taints = "";
        node->scale_down_disabled_by_mcm =
            !unit_writes(write, KEYS("metadata", "annotations", ANNOTATION_SCALE_DOWN_DISABLED));
        return 1;
    }
    if (unit_writes(write, KEYS("metadata", "annotations", ANNOTATION_PRESERVE))) {
        CU_ASSERT(!to_node || (!*machine->preserve && !*machine->last_applied_preserve));
        *(to_node ? &node->preserve : &machine->preserve) = "";
        if (unit_writes(write, KEYS("metadata", "annotations", ANNOTATION_LAST_APPLIED_PRESERVE)))
            machine->last_applied_preserve = "";
        return 2;
    }
    if (unit_writes(write, KEYS("spec", "unschedulable"))) {
        node->cordon = CORDON_NONE;
        return 3;
    }
    CU_ASSERT_PTR_NOT_NULL(unit_writes(write, KEYS("status", "currentStatus", "preserveExpiryTime")));
    machine->preserve_expiry = 0;
    return 4;
}

static bool play(Machine *machine, Node *node) {
    for (int count = 0, last = 0; count < 8; count++) {
        g_auto(Plan) plan = {0};
        machine->has_preserve = *machine->preserve;
        node->has_preserve = *node->preserve;
        preservation_decide(machine, node, &unit_policy, NOW, &plan);
        if (!plan.write)
            return true;
        bool at_stake = preservation_is_at_stake(machine, node);
        int step = apply(plan.write, machine, node);
        if (step < last || !at_stake)
            return false;
        last = step;
    }
    return false;
}

#define IS(text, value) g_str_equal(text, value)

static bool row_holds(const Machine *before, const Node *node_before, Cordoner who) {
    const char *value =
        *node_before->preserve || *before->last_applied_preserve ? node_before->preserve : before->preserve;
    bool acts = IS(before->phase, "Running") && !before->meta.deleted_at && !IS(before->preserve, "typo") &&
                !IS(node_before->preserve, "typo");
    bool expired = before->preserve_expiry && before->preserve_expiry < NOW;
    bool stops = acts && before->preserve_expiry && (expired || !IS(value, "now"));
    bool removes =
        stops && (IS(value, "auto-preserved") || (expired && (IS(value, "now") || IS(value, "when-failed"))));
    bool uncordons = (who == BY_MCM || who == BY_FORGOTTEN_MCM) &&
                     (stops || (acts && !before->preserve_expiry && node_before->preserved == PRESERVED_STOPPED));

    Machine machine = *before;
    Node node = *node_before;
    return play(&machine, &node) && machine.preserve_expiry == (stops ? 0 : before->preserve_expiry) &&
           node.preserved == (stops ? PRESERVED_STOPPED : node_before->preserved) && !*node.preserved_taints == stops &&
           node.scale_down_disabled_by_mcm != stops && node.cordon == (uncordons ? CORDON_NONE : node_before->cordon) &&
           IS(machine.preserve, removes ? "" : before->preserve) &&
           IS(node.preserve, removes ? "" : node_before->preserve) &&
           IS(machine.last_applied_preserve, removes ? "" : before->last_applied_preserve);
}

TEST(every_combination_ends_as_the_rules_say) {
    g_autoptr(Machine) blank =
        unit_view(machine_parse, KIND_MACHINE, "{'metadata':{'name':'m','labels':{'node':'n'}}}");
    size_t rows = 0, wrong = 0;
    for (Cordoner who = NOBODY; who < CORDONERS; who++) {
        g_autoptr(Node) cordoned = cordoned_node(who);
        for (size_t row = 0;; row++, rows++) {
            size_t rest = row;
            Machine machine = *blank;
            Node node = *cordoned;
            machine.preserve = values[unit_digit(&rest, G_N_ELEMENTS(values))];
            node.preserve = values[unit_digit(&rest, G_N_ELEMENTS(values))];
            machine.last_applied_preserve = values[unit_digit(&rest, G_N_ELEMENTS(values) - 1)];
            machine.phase = phases[unit_digit(&rest, G_N_ELEMENTS(phases))];
            machine.preserve_expiry = expiries[unit_digit(&rest, G_N_ELEMENTS(expiries))];
            machine.meta.deleted_at = unit_digit(&rest, 2) ? NOW : 0;
            node.preserved = (PreservedCondition)unit_digit(&rest, 3);
            if (rest)
                break;
            if (!row_holds(&machine, &node, who) && wrong++ < 5)
                printf("\nrow %zu with cordoner %d is wrong\n", row, who);
        }
    }
    CU_ASSERT_EQUAL(wrong, 0);
    CU_ASSERT_EQUAL(rows, 213840);
}

#define PRESERVED_MACHINE(labels)                                                                                      \
    "{'metadata':{'labels':{" labels "},'annotations':{'" ANNOTATION_PRESERVE                                          \
    "':'now','" ANNOTATION_LAST_APPLIED_PRESERVE                                                                       \
    "':'false'}},'status':{'currentStatus':{'phase':'Running','preserveExpiryTime':'2030-01-01T01:00:00Z'}}}"

TEST(machine_without_a_node_goes_by_its_own_value_and_asks_for_a_timer) {
    g_autoptr(Machine) machine = unit_view(machine_parse, KIND_MACHINE, PRESERVED_MACHINE(""));
    g_auto(Plan) waiting = {0};
    g_auto(Plan) expired = {0};
    preservation_decide(machine, NULL, &unit_policy, NOW, &waiting);
    preservation_decide(machine, NULL, &unit_policy, NOW + HOUR, &expired);
    CU_ASSERT(!waiting.write && waiting.recheck_at == NOW + HOUR);
    CU_ASSERT(expired.write && expired.reason == REASON_PRESERVATION_STOPPING);
}

TEST(machine_whose_node_cannot_be_seen_is_left_alone) {
    g_autoptr(Machine) machine = unit_view(machine_parse, KIND_MACHINE, PRESERVED_MACHINE("'node':'n'"));
    g_auto(Plan) plan = {0};
    preservation_decide(machine, NULL, &unit_policy, NOW + DAY, &plan);
    CU_ASSERT(!plan.write && plan.reason == REASON_NODE_NOT_VISIBLE);
}
