#include "handlers/pools/diagnosis.h"
#include "handlers/pools/progress.h"
#include "tests/unit/unit.h"

#include <stdio.h>

#define AGO(minutes) time_format(NOW - (minutes)*MINUTE).text
#define A_DAY 1440

typedef enum {
    MANAGER_STOPPED = 1,
    FROZEN = 2,
    PAUSED = 4,
    ROLLING = 8,
    BY_HAND = 16,
    LAST_IS_STUCK = 32,
    JUST_COUNTED = 64, /* its sets' status is a minute old */
} Trouble;

typedef struct {
    Reason expected;
    int desired;
    /* A letter for each Machine. R is Running for a day, and r for a minute. The others are `minutes` old: P is
     * Pending, U Unknown and D deleting. F has been Unknown for a day. d has just been deleted at the age of an hour,
     * and f at that of `minutes`. In a rollout, an R has the old class. */
    const char *machines;
    int minutes;
    int changed, unavailable; /* minutes ago; 0 for a pool that has its minimum */
    unsigned troubles;
    int failed; /* Machines that the leader has seen fail, the first of them 25 minutes ago */
} Row;

static const Row ROWS[] = {
    {REASON_SETTLED, 3, "RRR", .changed = A_DAY},
    {REASON_SETTLED, 0, "", .changed = A_DAY, .troubles = MANAGER_STOPPED},
    {REASON_MANAGER_DOWN, 3, "RRR", .changed = A_DAY, .troubles = MANAGER_STOPPED},

    {REASON_FROZEN, 3, "R", .changed = 2, .troubles = FROZEN},
    {REASON_FROZEN, 2, "RDDDDD", 1, .changed = 0, .troubles = FROZEN},
    {REASON_FROZEN, 1, "R", .changed = A_DAY, .troubles = FROZEN},
    {REASON_SETTLED, 1, "RDDDDD", 30, .changed = 30, .troubles = FROZEN},            /* a scale-down */
    {REASON_SETTLED, 1, "R", .changed = 30, .troubles = FROZEN | JUST_COUNTED},      /* which has just ended */
    {REASON_SETTLED, 2, "RR", .changed = 1, .troubles = FROZEN | ROLLING},           /* and is followed by a rollout */
    {REASON_SETTLED, 0, "", .changed = A_DAY, .troubles = FROZEN | MANAGER_STOPPED}, /* or by hibernation */
    {REASON_ROLLOUT_PAUSED, 2, "RR", .changed = 1, .troubles = PAUSED | ROLLING},
    {REASON_SETTLED, 2, "RR", .changed = 1, .troubles = PAUSED},

    {REASON_SETTLED, 3, "PPP", 19, .changed = 19, .unavailable = 19},
    {REASON_REPLACEMENT_LOOP, 3, "PPP", 0, .changed = 21, .unavailable = 21},
    {REASON_REPLACEMENT_LOOP, 2, "RRP", 1, .changed = 22, .troubles = ROLLING},
    {REASON_REPLACEMENT_LOOP, 3, "RRP", 4, .changed = A_DAY, .failed = 1},
    {REASON_REPLACEMENT_LOOP, 3, "rrP", 0, .changed = 1, .failed = 2},
    {REASON_SETTLED, 3, "RrP", 0, .changed = 21, .unavailable = 21},              /* one has just made it */
    {REASON_SETTLED, 3, "RRP", 2, .changed = A_DAY},                              /* somebody has deleted one */
    {REASON_SETTLED, 3, "RRP", 2, .changed = A_DAY, .unavailable = 12},           /* an ordinary replacement */
    {REASON_TOO_FEW_REPLICAS, 3, "RRP", 11, .changed = A_DAY, .unavailable = 21}, /* which takes long */
    {REASON_TOO_FEW_REPLICAS, 4, "RRFP", 1, .changed = A_DAY, .unavailable = A_DAY},
    {REASON_SETTLED, 3, "RRd", 0, .changed = A_DAY},
    {REASON_TOO_FEW_REPLICAS, 1, "f", 21, .changed = 21, .unavailable = 21}, /* its successor is yet to come */
    {REASON_ROLLOUT_STALLED, 2, "RRf", 21, .changed = 21, .troubles = ROLLING},

    {REASON_MANY_UNHEALTHY, 6, "RRRRUU", 0, .changed = A_DAY},
    {REASON_SETTLED, 7, "RRRRRUU", 0, .changed = A_DAY},
    {REASON_SETTLED, 2, "RU", 0, .changed = A_DAY},
    {REASON_MACHINES_STUCK, 2, "RRD", 1, .changed = 1, .troubles = LAST_IS_STUCK},

    {REASON_ROLLOUT_STALLED, 2, "RR", .changed = 20, .troubles = ROLLING},
    {REASON_SETTLED, 2, "RR", .changed = 19, .troubles = ROLLING},
    {REASON_SETTLED, 2, "RrD", 90, .changed = 90, .troubles = ROLLING}, /* a long drain */
    {REASON_SETTLED, 2, "RR", .changed = A_DAY, .troubles = ROLLING | BY_HAND},
    {REASON_TOO_FEW_REPLICAS, 3, "R", .changed = 20},
    {REASON_SETTLED, 3, "R", .changed = 19},
    {REASON_SETTLED, 3, "Rr", .changed = A_DAY, .unavailable = A_DAY},
};

static void *new_set(const Row *row, const char *name, int revision) {
    return unit_view(machine_group_parse, KIND_MACHINE_SET,
                     "{'metadata':{'name':'%s','creationTimestamp':'%s','annotations':{'" ANNOTATION_REVISION "':'%d'},"
                     "'managedFields':[{'time':'%s','fieldsV1':{'f:status':{}}}],"
                     "'ownerReferences':[{'kind':'MachineDeployment','name':'pool'}]},'spec':{'replicas':1}}",
                     name, AGO(row->changed), revision, AGO(row->troubles & JUST_COUNTED ? 1 : row->changed));
}

static void *new_deployment(const Row *row) {
    return unit_view(
        machine_group_parse, KIND_MACHINE_DEPLOYMENT,
        "{'metadata':{'name':'pool','creationTimestamp':'%s'},'spec':{'replicas':%d,'paused':%s,"
        "'strategy':{'inPlaceUpdate':{'orchestrationType':'%s'}},'template':{'spec':{'class':{'name':'new'}}}},"
        "'status':{'conditions':[{'type':'Available','status':'%s','lastTransitionTime':'%s'},"
        "{'type':'Frozen','status':'%s','lastTransitionTime':'%s'}]}}",
        AGO(row->changed), row->desired, row->troubles & PAUSED ? "true" : "false",
        row->troubles & BY_HAND ? "Manual" : "Auto", row->unavailable ? "False" : "True", AGO(row->unavailable),
        row->troubles & FROZEN ? "True" : "False", AGO(row->changed));
}

static Machine *new_machine(const Row *row, char letter) {
    ShortText at = time_format(NOW - (letter == 'R' || letter == 'F' ? A_DAY
                                      : letter == 'd'                ? 60
                                      : letter == 'r'                ? 1
                                                                     : row->minutes) *
                                         MINUTE);
    const char *set = letter == 'R' && row->troubles & ROLLING ? "old" : "new";
    const char *phase = letter == 'P' ? "Pending" : letter == 'U' || letter == 'F' ? "Unknown" : "Running";
    return unit_view(machine_parse, KIND_MACHINE,
                     "{'metadata':{'name':'m','creationTimestamp':'%s','deletionTimestamp':'%s',"
                     "'ownerReferences':[{'kind':'MachineSet','name':'%s'}]},'spec':{'class':{'name':'%s'}},"
                     "'status':{'currentStatus':{'phase':'%s','lastUpdateTime':'%s'}}}",
                     letter == 'U' || letter == 'D' ? AGO(A_DAY) : at.text,
                     letter == 'D'                    ? at.text
                     : letter == 'd' || letter == 'f' ? AGO(0)
                                                      : "",
                     set, set, phase, at.text);
}

static bool holds(const Row *row) {
    static const Finding stuck = {.plan.reason = REASON_DRAIN_BLOCKED};
    g_autoptr(GPtrArray) groups = views_new(), machines = views_new();
    g_autoptr(GPtrArray) examined = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(groups, new_deployment(row));
    g_ptr_array_add(groups, new_set(row, "old", 1));
    g_ptr_array_add(groups, new_set(row, "new", 2));
    for (const char *letter = row->machines; *letter; letter++) {
        Machine *machine = new_machine(row, *letter);
        g_ptr_array_add(machines, machine);
        g_ptr_array_add(examined,
                        NEW(Examined, machine, NULL, !letter[1] && row->troubles & LAST_IS_STUCK ? &stuck : NULL));
    }
    g_autoptr(GHashTable) failed = failed_starts_new();
    if (row->failed)
        g_hash_table_insert(failed, g_strdup("new"),
                            NEW(FailedStarts, row->failed, NOW - 25 * MINUTE, .last_at = NOW - 4 * MINUTE));
    g_autoptr(GPtrArray) pools = pools_assemble(groups, examined);
    Pool *pool = pools->pdata[0];
    Policy policy = {.mcm_manager_lease = "manager"};
    pool_diagnose(pool, &(PoolSymptoms){NOW, &policy, row->troubles & MANAGER_STOPPED ? MCM_DOWN : MCM_ALIVE,
                                        .failed_starts = failed});
    if (pool->finding.plan.reason != row->expected)
        printf("\nrow %td gives %s\n", row - ROWS, reason_name(pool->finding.plan.reason));
    return pools->len == 1 && pool->finding.plan.reason == row->expected &&
           (!row->expected || (pool->finding.advice_count && pool->finding.plan.next));
}

TEST(each_reason_of_a_pool_has_its_symptoms_and_a_command) {
    for (size_t i = 0; i < G_N_ELEMENTS(ROWS); i++)
        CU_ASSERT(holds(&ROWS[i]));
}

static bool infers_failure(int created_minutes_ago, const char *machine) {
    const Row row = {.desired = 1, .minutes = 2, .changed = A_DAY};
    g_autoptr(Machine) pending = new_machine(&row, 'P');
    g_autoptr(GPtrArray) members = g_ptr_array_new();
    Examined member = {.machine = pending};
    g_ptr_array_add(members, &member);
    g_autoptr(GHashTable) failed = failed_starts_new();
    failed_starts_infer(failed, &(Pool){.members = members}, "new", machine, NOW - created_minutes_ago * MINUTE);
    return g_hash_table_contains(failed, "new");
}

TEST(machine_that_was_replaced_just_after_its_creation_timeout_has_failed_to_start) {
    CU_ASSERT(infers_failure(22, "gone") && infers_failure(23, "gone"));
    CU_ASSERT(!infers_failure(21, "gone") && !infers_failure(40, "gone") && !infers_failure(22, "m"));
}
