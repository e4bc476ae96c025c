#include "tests/simulation/episode.h"

#include "handlers/base/containers.h"
#include "handlers/objects/names.h"
#include "tests/simulation/accounts.h"
#include "tests/simulation/dice.h"
#include "tests/simulation/incidents.h"
#include "tests/simulation/invariants.h"
#include "tests/simulation/mcm.h"
#include "tests/simulation/moves.h"
#include "tests/simulation/network.h"
#include "tests/simulation/replicas.h"
#include "tests/simulation/seed_checks.h"
#include "tests/simulation/seed_incidents.h"
#include "tests/simulation/trace.h"

#define LARGEST_POOL 500
#define DEFAULT_RELEASE_LIMIT 10
#define SEED_FLAGS                                                                                                     \
    " --seed --shoot-server=https://{namespace} --webhook-url=https://keeper --orphan-release-limit-total=10000"
/* The last stop of MCM, a grace period, a drain and MCM's long retry fit into this. The release limit adds to it. */
#define PATIENCE (90 * MINUTE)
#define PROMPT (5 * MINUTE) /* the longest retry, and time for a pool; less than a resync */
#define QUIET (11 * MINUTE) /* longer than a resync */

static Pool *add_pool(gint64 size) {
    Pool *pool = cloud_add_pool();
    clock_sleep(dice_between(0, SECOND));
    for (; size > 0; size--)
        cloud_add_vm(pool, NULL);
    return pool;
}

static void set_up(int release_limit, gint64 largest_pool, gint64 other_shoots) {
    cluster_init();
    cloud_init();
    mcm_start();
    accounts_start(release_limit);
    g_autofree char *flags =
        g_strdup_printf("--orphan-release-limit=%d%s", release_limit, other_shoots ? SEED_FLAGS : "");
    replicas_start(other_shoots ? 2 : (int)dice_between(1, 2), flags);
    if (other_shoots)
        shoots_start();
    for (gint64 i = 0; i < other_shoots; i++)
        shoots_add();
    clock_sleep(dice_chance(0.8) ? 2 * MINUTE : 0); /* or some Machines are there before the keeper */
    add_pool(largest_pool);
    for (gint64 count = dice_between(0, 2); count > 0; count--)
        add_pool(dice_between(1, 20));
}

/* The control cluster is well, so nothing but a failover excuses a delay in the healthy shoot. */
static void trouble_other_shoots(void) {
    clock_sleep(2 * MINUTE);
    for (gint64 rounds = dice_between(20, 40); rounds > 0; rounds--) {
        for (gint64 count = dice_between(1, 3); count > 0; count--)
            seed_incidents_cause_one();
        if (dice_chance(0.15))
            seed_incidents_slow_down_all();
        if (dice_chance(0.05) && replicas_pick()) {
            tallies[TALLY_CRASH]++;
            replicas_crash(replicas_pick());
        }
        clock_sleep(dice_between(0, dice_chance(0.5) ? 100 * MILLISECOND : 20 * SECOND));
        seed_check_promptness(HEALTHY_SHOOT);
        clock_sleep(dice_between(15 * SECOND, 25 * SECOND)); /* a class that changes more often is slowed down */
    }
}

/* It ends with a pool that no later incident rescues. */
static void storm(gint64 largest_pool) {
    incidents_vary();
    control.fault_rate = target.fault_rate = (double[]){0.002, 0.01, 0.04}[dice_between(0, 2)];
    control.faulty_until = NEVER;
    for (gint64 end = clock_now() + dice_between(30, 90) * MINUTE; clock_now() < end;) {
        clock_sleep(dice_between(0, dice_chance(0.5) ? SECOND : MINUTE));
        incidents_cause_one();
        if (shoots) {
            ((ModelShoot *)dice_pick(shoots))->server->fault_rate = control.fault_rate;
            seed_incidents_cause_one();
        }
        if (dice_chance(0.05))
            moves_back_up();
    }
    const Pool *last = add_pool(largest_pool);
    clock_sleep(dice_between(0, MINUTE));
    incidents_orphan(last);
    clock_sleep(dice_between(0, MINUTE));
    control.fault_rate = target.fault_rate = 0;
    control.quota_full_until = MIN(control.quota_full_until, clock_now());
    control.faulty_until = clock_now();
    if (shoots)
        seed_incidents_end();
    trace_event("The faults stop");
}

/* Waking an orphan extends its drainTimeout, and a restore keeps that. A Machine that has been deleted again can then
 * take the longer time twice: in our drain, and in MCM's if a stand-in becomes possible at the last moment. */
static gint64 allow_for_extensions(void) {
    gint64 longest = 0;
    EACH (Vm, vm, vms) {
        const cJSON *machine = cloud_machine_of(vm);
        gint64 timeout = 0;
        if (!*annotation_of(machine, ANNOTATION_ORIGINAL_CLASS))
            duration_parse(text_at(machine, "spec", "drainTimeout"), &timeout, NULL);
        vm->extra_patience = 2 * MAX(timeout - vm->pool->drain_timeout, 0);
        longest = MAX(longest, vm->extra_patience);
    }
    return longest;
}

static void check_deletions_have_ended(gint64 deadline) {
    EACH (const Vm, vm, vms)
        if (clock_now() > deadline + vm->extra_patience && is_deleting(cloud_machine_of(vm)))
            invariants_fail(vm, "a deletion has not ended in its own time: %s", vm->machine);
}

static void await_rest(int release_limit) {
    gint64 calm_since = clock_now();
    gint64 usual_deadline = calm_since + PATIENCE + vms->len / release_limit * HOUR;
    gint64 deadline = usual_deadline + allow_for_extensions();
    for (gint64 all_up_since = NEVER;;) {
        incidents_cure_holds();
        clock_sleep(MINUTE);
        bool is_all_up = replicas_pick() && MAX(control.down_until, target.down_until) < clock_now() &&
                         mcm_renewed_at() > clock_now() - MINUTE;
        all_up_since = is_all_up ? MIN(all_up_since, clock_now()) : NEVER;
        if (is_all_up && clock_now() - all_up_since >= PROMPT)
            invariants_check_all_are_repointed();
        const Vm *about;
        const char *unfinished = invariants_unfinished(&about);
        unfinished = unfinished ? unfinished : seed_unfinished();
        if (!unfinished && clock_now() > MAX(invariants_last_write(), calm_since) + QUIET)
            return;
        if (clock_now() > deadline + (unfinished ? 0 : QUIET))
            invariants_fail(about, "%s has not ended %s after the last fault%s%s", unfinished ? unfinished : "writing",
                            duration_format(clock_now() - calm_since).text, about ? ": " : "",
                            about ? about->machine : "");
        check_deletions_have_ended(usual_deadline);
    }
}

void episode_run(guint32 seed) {
    g_random_set_seed(seed);
    gint64 began_at = clock_now();
    bool is_large = seed % 10 == 0;
    gint64 largest_pool = is_large ? MIN(dice_between(100, 700), LARGEST_POOL) : dice_between(3, 30);
    int release_limit = is_large || dice_chance(0.8) ? 10000 : DEFAULT_RELEASE_LIMIT;
    control.longest_lag = dice_chance(0.3) ? 8 * SECOND : 100 * MILLISECOND;
    target.longest_lag = dice_chance(0.3) ? 8 * SECOND : 100 * MILLISECOND;
    trace_event("The largest pool has %d Machines, and the release limit is %d", (int)largest_pool, release_limit);
    gint64 other_shoots = seed % 10 < 7 ? 0 : seed % 30 == 9 ? 51 : dice_between(3, 8);
    set_up(release_limit, largest_pool, other_shoots);
    if (other_shoots)
        trouble_other_shoots();
    storm(largest_pool);
    await_rest(release_limit);

    tallies[TALLY_MINUTE] = (clock_now() - began_at) / MINUTE;
}
