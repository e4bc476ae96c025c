#include "handlers/diagnosis/diagnosis.h"
#include "handlers/diagnosis/nodes.h"
#include "handlers/diagnosis/provider_error.h"
#include "handlers/objects/disruption_budget.h"
#include "tests/unit/unit.h"

#include <stdio.h>
#include <string.h>

#define AGO(minutes) time_format(NOW - (minutes)*MINUTE).text
#define MCMS "['" FINALIZER_MCM "']"

typedef enum {
    MCM_STOPPED = 1,
    NO_SECRET = 2,
    BAD_CLASS = 4,
    VOLUMES = 8,
    BUDGET = 16,
    PRESERVED = 32,
    FOREIGN = 64
} Trouble;

typedef struct {
    Reason expected;
    bool deleting;
    int minutes; /* since it was deleted, or else created and last changed */
    const char *phase, *type, *state, *description;
    unsigned troubles;
} Row;

static void *new_budget(const char *selector, const char *status) {
    return unit_view(disruption_budget_parse, KIND_BUDGET,
                     "{'metadata':{'namespace':'app','name':'db'},'spec':{%s},'status':{%s}}", selector, status);
}

static void *new_pod(const char *phase, const char *ready) {
    return unit_view(pod_parse, KIND_POD,
                     "{'metadata':{'namespace':'app','name':'db-0','labels':{'app':'db'}},"
                     "'status':{'phase':'%s','conditions':[{'type':'Ready','status':'%s'}]}}",
                     phase, ready);
}

static GPtrArray *array_of(void *view) {
    GPtrArray *array = g_ptr_array_new_with_free_func(object_unref);
    g_ptr_array_add(array, view);
    return array;
}

static void diagnose(const Row *row, Finding *finding) {
    ShortText at = time_format(NOW - row->minutes * MINUTE);
    g_autoptr(Machine) machine =
        unit_view(machine_parse, KIND_MACHINE,
                  "{'metadata':{'namespace':'shoot','name':'m','creationTimestamp':'%s','deletionTimestamp':'%s',"
                  "'finalizers':%s,'labels':{'node':'n'}},'spec':{'class':{'name':'c; rm'}},"
                  "'status':{'currentStatus':{'phase':'%s','lastUpdateTime':'%s','preserveExpiryTime':'%s'},"
                  "'lastOperation':{'type':'%s','state':'%s','description':'%s','lastUpdateTime':'%s'}}}",
                  at.text, row->deleting ? at.text : "", row->troubles & FOREIGN ? "['x.io/y']" : MCMS, row->phase,
                  at.text, row->troubles & PRESERVED ? AGO(-60) : "", row->type, row->state, row->description, at.text);
    g_autoptr(MachineClass) class = unit_view(machine_class_parse, KIND_MACHINE_CLASS, "{'metadata':{'name':'c'}%s}",
                                              row->troubles & BAD_CLASS ? ",'nodeTemplate':{}" : "");
    g_autoptr(Node) node =
        unit_view(node_parse, KIND_NODE, "{'metadata':{'name':'n'},'status':{'volumesAttached':[%s]}}",
                  row->troubles & VOLUMES ? "{}" : "");
    g_autoptr(GPtrArray) pods = array_of(new_pod("Running", "True"));
    g_autoptr(GPtrArray) budgets =
        array_of(new_budget("'selector':{}", row->troubles & BUDGET ? "" : "'disruptionsAllowed':1"));
    diagnosis_make(&(Symptoms){NOW, &unit_policy, machine, class, node,
                               row->troubles & MCM_STOPPED ? MCM_DOWN : MCM_ALIVE,
                               row->troubles & NO_SECRET ? "cloud" : NULL, 0, pods, .budgets = budgets},
                   finding);
}

#define DRAINING "Terminating", "Delete", "Processing", "Initiate node drain"
#define DETACHING "Terminating", "Delete", "Processing", "Force Drain successful. Delete Volume Attachments"
#define RUNNING "Running", "Create", "Successful", "joined"

static const Row ROWS[] = {
    {REASON_SETTLED, true, 119, DRAINING, VOLUMES},
    {REASON_MCM_DOWN, true, 0, RUNNING, MCM_STOPPED | NO_SECRET},
    {REASON_SECRET_MISSING, true, 0, DRAINING, NO_SECRET | BAD_CLASS},
    {REASON_CLASS_INVALID, true, 0, RUNNING, BAD_CLASS | BUDGET},
    {REASON_DELETION_FAILING, true, 0, "Terminating", "Delete", "Failed", "no. Initiate VM deletion", BUDGET},
    {REASON_DRAIN_FAILING, true, 0, "Terminating", "Delete", "Failed", "Drain failed. Initiate node drain", BUDGET},
    {REASON_SETTLED, true, 0, "Failed", "Create", "Failed", "an error from before the deletion", 0},
    {REASON_DRAIN_BLOCKED, true, 0, DRAINING, BUDGET},
    {REASON_DRAIN_BLOCKED, true, 0, "Terminating", "Delete", "Failed", "disruption budget. Initiate node drain", 0},
    {REASON_SETTLED, true, 1, DETACHING, VOLUMES | BUDGET},
    {REASON_VOLUMES_ATTACHED, true, 2, DETACHING, VOLUMES},
    {REASON_VOLUMES_ATTACHED, true, 120, DRAINING, VOLUMES},
    {REASON_FOREIGN_FINALIZER, true, 0, DRAINING, FOREIGN | MCM_STOPPED},
    {REASON_DELETION_SLOW, true, 120, DRAINING, BUDGET},

    {REASON_SETTLED, false, 9000, RUNNING, MCM_STOPPED | BUDGET | VOLUMES},
    {REASON_SETTLED, false, 9000, "Available", "Create", "Successful", "", MCM_STOPPED},
    {REASON_SETTLED, false, 9000, "Failed", "HealthCheck", "Failed", "", MCM_STOPPED | PRESERVED},
    {REASON_MCM_DOWN, false, 0, "", "", "", "", MCM_STOPPED},
    {REASON_SECRET_MISSING, false, 0, RUNNING, NO_SECRET},
    {REASON_CLASS_INVALID, false, 0, RUNNING, BAD_CLASS},
    {REASON_SETTLED, false, 19, "", "", "", "", 0},
    {REASON_NOT_PROCESSED, false, 20, "", "", "", "", 0},
    {REASON_NOT_PROCESSED, false, 20, DRAINING, 0},
    {REASON_CREATION_FAILING, false, 0, "CrashLoopBackOff", "Create", "Failed", "quota", 0},
    {REASON_CREATION_FAILING, false, 20, "Failed", "Create", "Failed", "quota", 0},
    {REASON_SETTLED, false, 19, "Pending", "Create", "Processing", "", 0},
    {REASON_NODE_NOT_JOINED, false, 20, "Pending", "Create", "Processing", "", 0},
    {REASON_NODE_NOT_JOINED, false, 0, "Failed", "Create", "Failed", "Machine m failed to join the cluster", 0},
    {REASON_SETTLED, false, 9, "Unknown", "HealthCheck", "Processing", "", 0},
    {REASON_UNHEALTHY, false, 10, "Unknown", "HealthCheck", "Processing", "", 0},
    {REASON_UNHEALTHY, false, 0, "Failed", "HealthCheck", "Failed", "", 0},
    {REASON_SETTLED, false, 19, "InPlaceUpdating", "InPlaceUpdate", "Processing", "", 0},
    {REASON_UNHEALTHY, false, 20, "InPlaceUpdating", "InPlaceUpdate", "Processing", "", 0},
    {REASON_UNHEALTHY, false, 0, "InPlaceUpdateFailed", "InPlaceUpdate", "Failed", "", 0},
};

TEST(each_reason_has_its_symptoms_and_gives_a_command_that_is_safe_to_paste) {
    for (size_t i = 0; i < G_N_ELEMENTS(ROWS); i++) {
        g_auto(Finding) finding = {0};
        diagnose(&ROWS[i], &finding);
        bool holds = finding.plan.reason == ROWS[i].expected &&
                     (ROWS[i].expected == REASON_SETTLED || (finding.advice_count && finding.plan.next));
        for (size_t j = 0; j < finding.advice_count; j++)
            holds &= !strstr(finding.advice[j].command, "c; rm") || strstr(finding.advice[j].command, "'c; rm'");
        if (!holds)
            printf("\nrow %zu gives %s\n", i, reason_name(finding.plan.reason));
        CU_ASSERT(holds);
    }
}

static bool is_explained_after_a_day(size_t *digits) {
    static const char *const phases[] = {
        "",        "Pending", "CrashLoopBackOff", "Running",         "Available",
        "Unknown", "Failed",  "Terminating",      "InPlaceUpdating", "InPlaceUpdateSuccessful",
        "Novel"};
    Row row = {.minutes = 24 * 60, .deleting = unit_digit(digits, 2), .description = ""};
    row.phase = phases[unit_digit(digits, G_N_ELEMENTS(phases))];
    row.type = KEYS("", "Create", "Delete", "HealthCheck")[unit_digit(digits, 4)];
    row.state = KEYS("Processing", "Failed")[unit_digit(digits, 2)];
    row.troubles = (unsigned)unit_digit(digits, 128);
    g_auto(Finding) finding = {0};
    diagnose(&row, &finding);
    bool at_rest =
        !row.deleting && (row.troubles & PRESERVED || g_strv_contains(KEYS("Running", "Available"), row.phase));
    if (at_rest && !(row.troubles & (NO_SECRET | BAD_CLASS)))
        return finding.plan.reason == REASON_SETTLED;
    return reason_is_stuck(finding.plan.reason) && finding.advice_count;
}

TEST(no_machine_is_unsettled_for_a_day_without_a_reason) { unit_table(is_explained_after_a_day, 22528); }

static void diagnose_text(const char *metadata, const char *spec, const char *current, Finding *finding) {
    g_autoptr(Machine) machine =
        unit_view(machine_parse, KIND_MACHINE,
                  "{'metadata':{'creationTimestamp':'%s'%s},'spec':{%s},'status':{'currentStatus':{%s}}}", AGO(30),
                  metadata, spec, current);
    finding_clear(finding);
    diagnosis_make(&(Symptoms){.now = NOW, .policy = &unit_policy, .machine = machine, .mcm = MCM_ALIVE}, finding);
}

TEST(machines_own_settings_move_the_timeouts_and_the_advice) {
    g_auto(Finding) finding = {0};
    diagnose_text("", "'creationTimeout':'31m'", "'phase':'Pending'", &finding);
    CU_ASSERT_EQUAL(finding.plan.reason, REASON_SETTLED);
    diagnose_text(",'annotations':{'" ANNOTATION_EFFECTIVE_CREATION_TIMEOUT "':'1h'}", "'creationTimeout':'1m'",
                  "'phase':'Pending'", &finding);
    CU_ASSERT_EQUAL(finding.plan.reason, REASON_SETTLED);
    diagnose_text("", "", "'phase':'Failed','preserveExpiryTime':'2029-12-31T00:00:00Z'", &finding);
    CU_ASSERT_EQUAL(finding.plan.reason, REASON_UNHEALTHY);
    diagnose_text("", "'disableHealthTimeout':true", "'phase':'Unknown'", &finding);
    CU_ASSERT(finding.advice_count == 1 && g_str_has_prefix(finding.advice[0].command, "kubectl describe node/"));
}

TEST(loops_own_holds_stand_and_get_their_commands) {
    const Finding failing = {.plan.reason = REASON_DELETION_FAILING};
    CU_ASSERT(diagnosis_prevails(&failing, REASON_DELETING, false) &&
              diagnosis_prevails(&failing, REASON_STAND_IN_IN_USE, true));
    CU_ASSERT(diagnosis_prevails(&failing, REASON_INVALID_PRESERVE_VALUE, false));
    CU_ASSERT(!diagnosis_prevails(&failing, REASON_DRAINING, true) &&
              !diagnosis_prevails(&failing, REASON_PAUSED, false));
    CU_ASSERT(!diagnosis_prevails(&(Finding){0}, REASON_CORDON_OWNER_UNKNOWN, false));

    g_autoptr(Machine) machine = unit_view(machine_parse, KIND_MACHINE, "{'metadata':{'labels':{'node':'n'}}}");
    g_auto(Finding) finding = {.plan.reason = REASON_CORDON_OWNER_UNKNOWN};
    diagnosis_complete(&(Symptoms){.machine = machine}, &finding);
    CU_ASSERT(reason_is_stuck(finding.plan.reason) && finding.advice[0].in_target);
    CU_ASSERT_STRING_EQUAL(finding.advice[0].command, "kubectl uncordon n");
}

#define READY(status, since)                                                                                           \
    "'status':{'conditions':[{'type':'Ready','status':'" status "','lastTransitionTime':'" since "'}]}"
#define LONG_AGO "2029-12-31T00:00:00Z"
#define JUST_NOW "2029-12-31T23:59:00Z"
#define TAINTED(key, value) "'spec':{'taints':[{'key':'" key "','value':'" value "'}]},"

TEST(machine_is_compared_with_its_node) {
    static const struct {
        Reason expected;
        const char *phase, *created, *node; /* the last is NULL for none */
    } rows[] = {
        {REASON_SETTLED, "Running", LONG_AGO, READY("True", LONG_AGO)},
        {REASON_SETTLED, "Running", LONG_AGO, READY("False", JUST_NOW)},
        {REASON_UNHEALTHY, "Running", LONG_AGO, READY("Unknown", LONG_AGO)},
        {REASON_NODE_MISSING, "Running", LONG_AGO, NULL},
        {REASON_SETTLED, "Pending", JUST_NOW, NULL},
        {REASON_NODE_OF_ANOTHER_VM, "Running", LONG_AGO, "'spec':{'providerID':'x:///other'}"},
        {REASON_SETTLED, "Pending", JUST_NOW, TAINTED(TAINT_CRITICAL_COMPONENTS, "") READY("True", JUST_NOW)},
        {REASON_CRITICAL_COMPONENTS_NOT_READY, "Pending", LONG_AGO,
         TAINTED(TAINT_CRITICAL_COMPONENTS, "") READY("True", LONG_AGO)},
        {REASON_SETTLED, "Running", LONG_AGO, /* just updated in place */
         TAINTED(TAINT_CRITICAL_COMPONENTS, "") "'status':{'conditions':[{'type':'Ready','status':'True'},{'type':'"
                                                "InPlaceUpdate','lastTransitionTime':'" JUST_NOW "'}]}"},
        {REASON_NODE_NOT_JOINED, "Pending", LONG_AGO, TAINTED(TAINT_CRITICAL_COMPONENTS, "") READY("False", LONG_AGO)},
        {REASON_SETTLED, "Running", LONG_AGO, TAINTED(TAINT_AUTOSCALER, "1893452401") READY("True", LONG_AGO)},
        {REASON_SCALE_DOWN_STALLED, "Running", LONG_AGO,
         TAINTED(TAINT_AUTOSCALER, "1893452400") READY("True", LONG_AGO)},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autoptr(Machine) machine =
            unit_view(machine_parse, KIND_MACHINE,
                      "{'metadata':{'name':'m','creationTimestamp':'%s','labels':{'node':'n'}},"
                      "'spec':{'providerID':'x:///vm'},'status':{'currentStatus':{'phase':'%s'}}}",
                      rows[i].created, rows[i].phase);
        g_autoptr(Node) node =
            rows[i].node ? unit_view(node_parse, KIND_NODE, "{'metadata':{'name':'n','creationTimestamp':'%s'},%s}",
                                     rows[i].created, rows[i].node)
                         : NULL;
        g_auto(Finding) finding = {0};
        diagnosis_make(&(Symptoms){NOW, &unit_policy, machine, .node = node, .mcm = MCM_ALIVE, .sees_nodes = true},
                       &finding);
        if (finding.plan.reason != rows[i].expected)
            printf("\nrow %zu gives %s\n", i, reason_name(finding.plan.reason));
        CU_ASSERT(finding.plan.reason == rows[i].expected && (!rows[i].expected || finding.advice_count));
    }
}

TEST(machine_that_the_autoscaler_marked_an_hour_ago_is_stalled) {
    g_autoptr(Machine) machine =
        unit_view(machine_parse, KIND_MACHINE,
                  "{'metadata':{'name':'m','annotations':{'" ANNOTATION_MARKED_FOR_DELETION "':'%s'}},"
                  "'status':{'currentStatus':{'phase':'Running'}}}",
                  time_format(NOW - HOUR).text);
    for (gint64 now = NOW - SECOND; now <= NOW; now += SECOND) {
        g_auto(Finding) finding = {0};
        diagnosis_make(&(Symptoms){now, &unit_policy, machine, .mcm = MCM_ALIVE}, &finding);
        CU_ASSERT(finding.plan.reason == (now == NOW ? REASON_SCALE_DOWN_STALLED : REASON_SETTLED));
    }
}

TEST(providers_error_loses_its_wrapping_and_begins_with_what_went_wrong) {
    static const char *const rows[][2] = {
        {"Cloud provider message - machine codes error: code = [Internal] message = [machine codes error: code = "
         "[Unknown] message = [no [such] image]]",
         "no [such] image"},
        {"VM deletion failed due to - disk locked. Aborting operation. Initiate VM deletion", "disk locked"},
        {"InvalidAMIID.NotFound: no image\\n\\tstatus code: 400, request id: 7a62c49f-347e",
         "InvalidAMIID.NotFound: no image status code: 400"},
        {"PUT https://azure/vm\\n-----\\nRESPONSE 409: Conflict\\nERROR CODE: SkuNotAvailable",
         "SkuNotAvailable (PUT https://azure/vm ----- RESPONSE 409: Conflict)"},
        {"Create machine failed: googleapi: Error 403: Quota exceeded",
         "Error 403: Quota exceeded (Create machine failed)"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autoptr(Machine) machine =
            unit_view(machine_parse, KIND_MACHINE, "{'status':{'lastOperation':{'state':'Failed','description':'%s'}}}",
                      rows[i][0]);
        g_autofree char *text = provider_error_text(machine);
        if (!g_str_equal(text, rows[i][1]))
            printf("\nrow %zu gives %s\n", i, text);
        CU_ASSERT_STRING_EQUAL(text, rows[i][1]);
    }
}

static bool is_left_behind(int minutes, const char *machine) {
    g_autoptr(Node) node = unit_view(node_parse, KIND_NODE,
                                     "{'metadata':{'name':'n','deletionTimestamp':'%s','finalizers':['f']},"
                                     "'spec':{'providerID':'x:///vm'}}",
                                     AGO(minutes));
    g_autoptr(GPtrArray) machines = array_of(unit_view(machine_parse, KIND_MACHINE, "%s", machine));
    g_autoptr(GPtrArray) nodes = array_of(object_ref(node));
    g_autoptr(GPtrArray) found = node_findings_new();
    nodes_find_left_behind(found, "shoot", nodes, machines, NOW);
    return found->len && ((NodeFinding *)found->pdata[0])->finding.plan.reason == REASON_NODE_LEFT_BEHIND;
}

TEST(node_is_left_behind_after_10_minutes_without_a_machine) {
    CU_ASSERT(is_left_behind(10, "{}") && !is_left_behind(9, "{}"));
    CU_ASSERT(!is_left_behind(10, "{'metadata':{'labels':{'node':'n'}}}"));
    CU_ASSERT(!is_left_behind(10, "{'spec':{'providerID':'y:///VM'}}"));
}

TEST(healthy_node_is_left_behind_only_in_a_cluster_that_is_proven_to_be_ours) {
    g_autoptr(GPtrArray) nodes = array_of(unit_view(node_parse, KIND_NODE,
                                                    "{'metadata':{'name':'theirs','creationTimestamp':'" LONG_AGO
                                                    "','labels':{'" LABEL_MACHINE_NAME "':'x'}}}"));
    g_autoptr(GPtrArray) machines = views_new(), found = node_findings_new();
    nodes_find_left_behind(found, "shoot", nodes, machines, NOW);
    CU_ASSERT(!found->len && !nodes_are_of_another_cluster(nodes, machines, NOW));
    g_ptr_array_add(machines, unit_view(machine_parse, KIND_MACHINE, "{'metadata':{'labels':{'node':'ours'}}}"));
    nodes_find_left_behind(found, "shoot", nodes, machines, NOW);
    CU_ASSERT(!found->len && nodes_are_of_another_cluster(nodes, machines, NOW));
    g_ptr_array_add(nodes, unit_view(node_parse, KIND_NODE, "{'metadata':{'name':'ours'}}"));
    nodes_find_left_behind(found, "shoot", nodes, machines, NOW);
    CU_ASSERT(found->len == 1 && !nodes_are_of_another_cluster(nodes, machines, NOW));
}

static bool blocks(const char *spec, const char *status, const char *phase, const char *ready) {
    g_autoptr(Object) budget = new_budget(spec, status);
    g_autoptr(Object) pod = new_pod(phase, ready);
    return disruption_budget_blocks((DisruptionBudget *)budget, (Pod *)pod);
}

TEST(budget_blocks_what_the_eviction_api_would_refuse) {
#define MATCHES(selector) blocks("'selector':{" selector "}", "", "Running", "True")
#define EXPRESSION(key, test) "'matchExpressions':[{'key':'" key "','operator':'" test "','values':['x','db']}]"
    CU_ASSERT(MATCHES("") && !blocks("", "", "Running", "True"));
    CU_ASSERT(MATCHES("'matchLabels':{'app':'db'}") && !MATCHES("'matchLabels':{'app':'db','tier':''}"));
    CU_ASSERT(MATCHES(EXPRESSION("app", "In")) && !MATCHES(EXPRESSION("tier", "In")));
    CU_ASSERT(!MATCHES(EXPRESSION("app", "NotIn")) && MATCHES(EXPRESSION("tier", "NotIn")));
    CU_ASSERT(MATCHES(EXPRESSION("app", "Exists")) && !MATCHES(EXPRESSION("app", "DoesNotExist")));
    CU_ASSERT(!blocks("'selector':{}", "", "Pending", "False") &&
              blocks("'selector':{}", "'desiredHealthy':1", "Running", "False"));
    CU_ASSERT(!blocks("'selector':{}", "'desiredHealthy':1,'currentHealthy':1", "Running", "False"));
    CU_ASSERT(!blocks("'selector':{},'unhealthyPodEvictionPolicy':'AlwaysAllow'", "", "Running", "False"));
}
