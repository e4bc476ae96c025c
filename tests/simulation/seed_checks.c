#include "tests/simulation/seed_checks.h"

#include "handlers/objects/gardener.h"
#include "tests/simulation/accounts.h"
#include "tests/simulation/invariants.h"
#include "tests/simulation/shoots.h"
#include "tests/simulation/trace.h"

#define PROMPT (2 * SECOND)
#define NEW_TERM (20 * SECOND)     /* for a leader to connect to the shoots, and to look at everything once */
#define LONGEST_STEP (30 * SECOND) /* its Event follows, whatever the mode is by then */
#define LONGEST_LAG (8 * MINUTE)   /* of a watch that has fallen silent */

/* How long the keeper may not know of a change in the control cluster. */
static gint64 longest_ignorance(void) {
    return control.faulty_until && clock_now() - LONGEST_LAG < control.faulty_until ? LONGEST_LAG
                                                                                    : control.longest_lag + PROMPT;
}

static bool is_installation(const Change *change) {
    const char *name = name_of(change->now ? change->now : change->old);
    return change->collection == MANAGED_RESOURCES ||
           (change->collection == SECRETS && (g_str_equal(name, ACCESS_SECRET) || g_str_equal(name, OBJECTS_SECRET)));
}

static bool saves_snapshot(const Change *change) {
    return change->collection == CONFIG_MAPS && g_str_equal(label_of(change->now, LABEL_RECORD), RECORD_SNAPSHOT);
}

/* A record of what went while the shoot was enforced may be stored later, and lies in our own namespace. */
static bool is_ours_alone(const Change *change) {
    return accounts_is_record(change->now ? change->now : change->old) ||
           g_str_equal(name_of(change->now), RECORD_KEY_SECRET);
}

void seed_check_change(const Change *change) {
    const ModelShoot *shoot = change->space->shoot;
    gint64 decided_at = change->writer->sent_at - (change->collection == EVENTS ? LONGEST_STEP : 0);
    if (!change->writer->is_keeper || decided_at - longest_ignorance() < shoot->enforced_until ||
        is_installation(change) || is_ours_alone(change))
        return;
    if (!saves_snapshot(change) || !g_str_equal(shoot->mode, "observe"))
        invariants_fail(NULL, "%s/%s of %s is written to, though its mode is %s", PLURALS[change->collection],
                        name_of(change->now ? change->now : change->old), change->space->name, shoot->mode);
}

int seed_check_request(const ModelShoot *shoot, const char *token) {
    const char *name = shoot->space->name;
    if (!token || !g_str_has_prefix(token, name) || token[strlen(name)] != '/')
        invariants_fail(NULL, "%s is sent the token %s", name, token);
    /* The mode and the hibernation come by different watches, so either can be seen to change first. */
    if (clock_now() - longest_ignorance() > MIN(shoot->served_until, shoot->awake_until))
        invariants_fail(NULL, "%s is asked, though it is hibernated, off or gone", name);
    return (int)g_ascii_strtoll(token + strlen(name) + 1, NULL, 10);
}

static bool is_led_steadily(gint64 since) { return accounts_led_since() <= since - NEW_TERM; }

static void await(ModelShoot *shoot, void (*cause)(ModelShoot *), bool (*is_done)(const ModelShoot *),
                  const char *what) {
    gint64 began_at = clock_now();
    cause(shoot);
    /* A wake takes two changes through the watches when the edit has missed the webhook. */
    while (!is_done(shoot) && clock_now() < began_at + PROMPT + 2 * control.longest_lag)
        clock_sleep(50 * MILLISECOND);
    if (!is_led_steadily(began_at))
        return;
    tallies[TALLY_TIMED]++;
    if (!is_done(shoot))
        invariants_fail(NULL, "the healthy %s still waits for its %s", shoot->space->name, what);
}

void seed_check_promptness(ModelShoot *shoot) {
    await(shoot, shoot_edit_class, shoot_is_woken, "wake");
    await(shoot, shoot_recover_machine, shoot_is_uncordoned, "uncordon");
}

static const char *unfinished_of(const ModelShoot *shoot) {
    IN_SPACE(shoot->space);
    if (shoot->leaving_since)
        return "gardenlet's wait for our ManagedResource";
    if (!cluster_get(MANAGED_RESOURCES, KEEPER_NAME) || !cluster_get(SECRETS, ACCESS_SECRET))
        return "the installation in a shoot";
    if (shoot != shoots->pdata[0] && (!shoot_is_woken(shoot) || !shoot_is_uncordoned(shoot)))
        return "a wake or an uncordon in another shoot";
    return NULL;
}

const char *seed_unfinished(void) {
    EACH (const ModelShoot, shoot, shoots)
        if (!shoot->has_gone && unfinished_of(shoot))
            return unfinished_of(shoot);
    return NULL;
}
