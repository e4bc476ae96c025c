#include "tests/simulation/scenarios.h"

#include "handlers/objects/names.h"
#include "tests/simulation/accounts.h"
#include "tests/simulation/invariants.h"
#include "tests/simulation/mcm.h"
#include "tests/simulation/replicas.h"
#include "tests/simulation/trace.h"

#define REACHABLE(webhook, value)                                                                                      \
    "mcm_keeper_webhook_reachable{shoot_namespace=\"" NAMESPACE "\",webhook=\"" webhook                                \
    ".machines.mcm-keeper\"} " value "\n"

static void start(const char *flags) {
    cluster_init();
    cloud_init();
    mcm_start();
    accounts_start(1);
    replicas_start(1, flags);
}

static void expect(bool holds, const char *what) {
    if (!holds)
        invariants_fail(NULL, "it is not true that %s", what);
}

static bool shows(const char *series) {
    g_autofree char *metrics = replicas_scrape();
    return strstr(metrics, series) != NULL;
}

static void webhook_dies_later(void) {
    start("--mode=enforce");
    clock_sleep(2 * MINUTE);
    expect(reviews.probes == 1 && shows(REACHABLE("stamps", "1")) && shows(REACHABLE("checks", "1")),
           "one probe has reached both webhooks");
    gint64 first_at = reviews.probed_at;
    reviews.skips_validation = true;
    while (!shows(REACHABLE("checks", "0")) && clock_now() < first_at + 330 * SECOND)
        clock_sleep(SECOND);
    expect(shows(REACHABLE("checks", "0")) && shows(REACHABLE("stamps", "1")), "only the dead webhook is unreachable");
    expect(reviews.probes == 2 && reviews.probed_at - first_at >= 5 * MINUTE, "the second probe came after 5 min");
}

static void observer_sends_no_probe(void) {
    start("--mode=observe");
    clock_sleep(HOUR);
    expect(shows("mcm_keeper_leader 1\n") && reviews.probes == 0, "the leader has sent no probe");
}

static void ask_for_release(const Vm *vm, const char *json) {
    cluster_patch(MACHINES, vm->machine,
                  document_new("{'metadata':{'annotations':{'" ANNOTATION_RELEASE "':%s}}}", json), &OPERATOR);
}

/* An orphan that can have no stand-in, and whose drain of 15 minutes runs out. */
static Vm *add_orphan_behind_budget(void) {
    clock_sleep(2 * MINUTE);
    Pool *pool = cloud_add_pool();
    pool->drain_timeout = 15 * MINUTE;
    Vm *vm = cloud_add_vm(pool, NULL);
    vm->budget_until = NEVER;
    cluster_purge(CLASSES, pool->name, &GARDENER);
    cluster_purge(SECRETS, pool->credentials, &GARDENER);
    cloud_doom(vm);
    clock_sleep(MINUTE);
    return vm;
}

/* Few episodes have a drain that outlasts both the grace period and the operator's wish. */
static void release_is_withdrawn_late(void) {
    start("--mode=enforce");
    Vm *vm = add_orphan_behind_budget();
    ask_for_release(vm, "'now'");
    clock_sleep(12 * MINUTE);
    ask_for_release(vm, "null");
    clock_sleep(HOUR);
    expect(!cloud_machine_of(vm), "the Machine has been released");
}

/* The invariants say whether the drain has had its time. */
static void clock_is_set_during_drain(gint64 *error) {
    *error = -4 * MINUTE;
    start("--mode=enforce");
    Vm *vm = add_orphan_behind_budget();
    ask_for_release(vm, "'now'");
    clock_sleep(MINUTE);
    *error = 0;
    clock_sleep(16 * MINUTE);
    expect(tallies[TALLY_TIMED_OUT_DRAIN] == 1 && !cloud_machine_of(vm), "the drain has run out");
}

bool scenario_run(const char *name) {
    g_random_set_seed(1);
    if (g_str_equal(name, "webhook-dies-later"))
        webhook_dies_later();
    else if (g_str_equal(name, "observer-sends-no-probe"))
        observer_sends_no_probe();
    else if (g_str_equal(name, "release-is-withdrawn-late"))
        release_is_withdrawn_late();
    else if (g_str_equal(name, "our-clock-is-set-during-drain"))
        clock_is_set_during_drain(&clock_error);
    else if (g_str_equal(name, "server-clock-is-set-during-drain"))
        clock_is_set_during_drain(&clock_server_error);
    else
        return false;
    return true;
}
