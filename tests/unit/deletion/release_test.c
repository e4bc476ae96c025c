/* The whole tables of a release and of its drain. Each row is played to its end. */
#include "tests/unit/deletion/world.h"

typedef enum { NODE_ABSENT, NODE_OWN, NODE_OWN_BY_LABEL, NODE_OTHER_VM, NODE_OTHER_MACHINE, NODE_UNKNOWN, NODES } Whose;

static World due_orphan(void) {
    World world = world_new();
    world.has_class = world.has_snapshot = false;
    world.machine.orphan_since = NOW - HOUR;
    return world;
}

static bool release_holds(size_t *digits) {
    World world = due_orphan();
    Whose whose = (Whose)unit_digit(digits, NODES);
    world.has_node = whose != NODE_ABSENT;
    world.node.vm = whose == NODE_OWN ? "vm-1" : whose == NODE_OTHER_VM ? "vm-2" : "";
    world.node.machine_name = whose == NODE_OWN_BY_LABEL ? "m" : whose == NODE_OTHER_MACHINE ? "other" : "";
    world.target = (Target)unit_digit(digits, TARGET_KINDS);
    bool labelled = unit_digit(digits, 2), by_operator = unit_digit(digits, 2), lingers = unit_digit(digits, 2);
    world.machine.node_name = labelled ? "n" : "";
    world.machine.release_now = by_operator;
    if (lingers)
        world.machine.meta.finalizers = "[\"other\",\"" FINALIZER_MCM "\"]";
    world.has_other_claimant = unit_digit(digits, 2);
    world.recorded = unit_digit(digits, 2);
    world.policy.orphan_release_limit_total = 50;
    world.releases.in_namespace.count = 9 + (gint64)unit_digit(digits, 2);
    world.releases.total.count = 49 + (gint64)unit_digit(digits, 2);
    world.pods = PODS_EVICTABLE;

    bool within_limits = world.recorded || (world.releases.in_namespace.count < 10 && world.releases.total.count < 50);
    bool released = world.target != TARGET_FAILS &&
                    (by_operator || (within_limits && (world.target == TARGET_ANSWERS || !labelled)));
    bool node_goes = released && world.target == TARGET_ANSWERS && (whose == NODE_OWN || whose == NODE_OWN_BY_LABEL);
    bool node_may_stay = !node_goes && (world.has_node || world.has_other_claimant || world.target == TARGET_NONE);
    bool disowned = released && labelled && (node_may_stay || lingers || world.has_other_claimant);

    world_play(&world, MINUTE);
    unsigned on_node = DID_CORDON | DID_EVICT | DID_DELETE_NODE;
    return !world.broke_a_rule && (released ? world.did & DID_RELEASE : !world.did) &&
           (world.did & on_node) == (node_goes ? on_node : 0) && !!(world.did & DID_DISOWN) == disowned;
}

TEST(every_release_ends_as_the_rules_say) { unit_table(release_holds, 2304); }

typedef enum { CLOCK_NONE, CLOCK_RUNNING, CLOCK_OVER, CLOCK_FROM_BEFORE_A_PAUSE, CLOCKS } Clock;

static bool drain_holds(size_t *digits) {
    static const gint64 starts[] = {0, NOW - DRAIN_TIMEOUT / 2, NOW - 2 * DRAIN_TIMEOUT, NOW - 2 * DRAIN_TIMEOUT};
    static const gint64 broken[] = {0, NOW - 5 * MINUTE, NOW - 4 * MINUTE};
    World world = due_orphan();
    world.recorded = true;
    world.machine.force_deletion = unit_digit(digits, 2);
    world.node.broken_since = broken[unit_digit(digits, G_N_ELEMENTS(broken))];
    Pods pods = world.pods = (Pods)unit_digit(digits, PODS_KINDS);
    world.node.volumes_attached = unit_digit(digits, 2);
    Cordon cordon = world.node.cordon = (Cordon)unit_digit(digits, 4);
    Clock clock = (Clock)unit_digit(digits, CLOCKS);
    world.machine.drain_since = starts[clock];
    /* Nobody has been evicting for 10 minutes, or the target has just refused us, or neither. */
    size_t interruption = unit_digit(digits, 3);
    gint64 lost = (gint64[]){0, 10 * MINUTE, MINUTE}[interruption];
    world.machine.drain_checked_at = starts[clock] ? NOW - lost : 0;
    world.blocked_at = interruption == 2 ? NOW - SECOND : 0;
    world.paused_at = clock == CLOCK_FROM_BEFORE_A_PAUSE ? NOW - MINUTE : 0;

    gint64 forced_at = world.machine.force_deletion ? NOW
                       : world.node.broken_since    ? world.node.broken_since + 5 * MINUTE
                                                    : G_MAXINT64;
    bool starts_again = cordon == CORDON_NONE || clock == CLOCK_NONE || clock == CLOCK_FROM_BEFORE_A_PAUSE;
    gint64 timeout_at = MAX((starts_again ? NOW : starts[clock] + lost) + DRAIN_TIMEOUT, NOW);
    gint64 drained_at =
        pods == PODS_GUARDED || timeout_at == NOW ? timeout_at : NOW + (world.node.volumes_attached ? 2 * MINUTE : 0);
    bool evicts = forced_at > NOW && (pods == PODS_EVICTABLE || pods == PODS_GUARDED);

    world_play(&world, DAY);
    return !world.broke_a_rule && (world.did & DID_RELEASE) && world.node_deleted_at == MIN(forced_at, drained_at) &&
           !!(world.did & DID_EVICT) == evicts &&
           !!(world.did & DID_CLOCK) == ((starts_again || lost) && forced_at > NOW);
}

TEST(every_drain_ends_when_the_rules_say) { unit_table(drain_holds, 2304); }

TEST(force_deletion_is_read_as_go_reads_a_boolean) {
    for (const char *const *word = KEYS("1", "t", "T", "true", "True", "TRUE", "", "0", "false", "yes", "tRUE"); *word;
         word++) {
        g_autoptr(Machine) machine =
            unit_view(machine_parse, KIND_MACHINE, "{'metadata':{'labels':{'force-deletion':'%s'}}}", *word);
        CU_ASSERT_EQUAL(machine->force_deletion, g_strv_contains(KEYS("1", "t", "T", "true", "True", "TRUE"), *word));
    }
}

static bool condition_holds(size_t *digits) {
    static const char *const types[] = {"Ready", "ReadonlyFilesystem", "DiskPressure"};
    static const char *const statuses[] = {"True", "False", "Unknown"};
    static const bool breaks[3][3] = {{false, true, true}, {true, false, true}, {false, false, false}};
    size_t type = unit_digit(digits, 3), status = unit_digit(digits, 3);
    g_autoptr(Node) node =
        unit_view(node_parse, KIND_NODE,
                  "{'status':{'conditions':[{'type':'%s','status':'%s','lastTransitionTime':'2030-01-01T00:00:00Z'}]}}",
                  types[type], statuses[status]);
    return node->broken_since == (breaks[type][status] ? NOW : 0);
}

TEST(node_is_broken_by_the_conditions_that_mcm_goes_by) { unit_table(condition_holds, 9); }

TEST(refused_eviction_is_tried_less_and_less_often_and_a_successor_is_not_waited_for) {
    g_auto(Evictions) evictions = {0};
    g_autoptr(GPtrArray) pods = g_ptr_array_new();
    Pod db = {.meta.uid = "db"}, successor = {.meta.uid = "successor", .tolerates_cordon = true};
    g_ptr_array_add(pods, &db);
    evictions_begin(&evictions, pods, NOW);
    gint64 now = NOW;
    const gint64 pauses[] = {1, 2, 6, 18, 20, 20};
    for (size_t i = 0; i < G_N_ELEMENTS(pauses); i++) {
        evictions_note(&evictions, "db", EVICTION_REFUSED, NULL, now);
        now += pauses[i] * SECOND;
        CU_ASSERT_EQUAL(evictions_find(&evictions, &db, NOW)->retry_at, now);
    }
    evictions_note(&evictions, "db", EVICTION_POSSIBLE, NULL, now);
    CU_ASSERT(evictions_find(&evictions, &db, NOW)->retry_at == now && evictions_pause(&evictions, now) == 20 * SECOND);
    evictions_note(&evictions, "db", EVICTION_ACCEPTED, NULL, now);
    CU_ASSERT(evictions_find(&evictions, &db, NOW)->retry_at > now && evictions_pause(&evictions, now) == SECOND);
    CU_ASSERT(!evictions_find(&evictions, &successor, NOW) && evictions_find(&evictions, &successor, now));
}

TEST(pod_that_shows_up_late_is_asked_to_leave_but_not_without_end) {
    g_auto(Evictions) evictions = {0};
    g_autoptr(GPtrArray) none = g_ptr_array_new();
    evictions_begin(&evictions, none, NOW);
    for (int i = 0; i < 12; i++) {
        ShortText uid = integer_format(i);
        bool is_waited_for = evictions_find(&evictions, &(Pod){.meta.uid = uid.text}, NOW) != NULL;
        CU_ASSERT_EQUAL(is_waited_for, i < 10);
        if (is_waited_for)
            evictions_note(&evictions, uid.text, EVICTION_ACCEPTED, NULL, NOW);
    }
}

TEST(shoot_pays_for_what_a_drain_remembers_of_its_pods) {
    MemoryBudget budget = {0};
    g_autoptr(MemoryAccount) account = memory_account_new(&budget);
    g_autoptr(GPtrArray) pods = views_new();
    g_ptr_array_add(pods, unit_view(pod_parse, KIND_POD, "{'metadata':{'uid':'%010000d'}}", 0));
    Evictions evictions = {.charge.account = account};
    evictions_begin(&evictions, pods, NOW);
    for (int i = 0; i < 3; i++)
        evictions_note(&evictions, ((const Object *)pods->pdata[0])->uid, EVICTION_REFUSED, "a fault", NOW);
    CU_ASSERT(budget.spent > 10000 && budget.spent < 11000);
    evictions_clear(&evictions);
    CU_ASSERT_EQUAL(budget.spent, 0);
}
