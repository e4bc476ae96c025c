#include "tests/simulation/seed_incidents.h"

#include "tests/simulation/accounts.h"
#include "tests/simulation/dice.h"
#include "tests/simulation/trace.h"

static bool is_first(const ModelShoot *shoot) { return shoot == shoots->pdata[0]; }
static bool is_staying(const ModelShoot *shoot) { return !shoot->leaving_since && shoot != HEALTHY_SHOOT; }

static void give_work(ModelShoot *shoot) {
    if (!is_first(shoot))
        (dice_chance(0.5) ? shoot_edit_class : shoot_recover_machine)(shoot);
}

static void slow_down(ModelShoot *shoot) {
    Server *server = shoot->server;
    gint64 duration = dice_between(10 * SECOND, 5 * MINUTE);
    tallies[TALLY_SLOW_SHOOT]++;
    if (dice_chance(0.3)) {
        server->overloaded_until = clock_now() + duration;
    } else {
        server->slow_until = clock_now() + duration;
        server->delay = dice_chance(0.3) ? NEVER : dice_between(500 * MILLISECOND, 12 * SECOND);
    }
    trace_event("%s is slow, silent or overloaded for %s", shoot->space->name, duration_format(duration).text);
    give_work(shoot);
}

static void change_token(ModelShoot *shoot) {
    tallies[TALLY_TOKEN]++;
    if (dice_chance(0.5))
        shoot_revoke_tokens(shoot);
    else
        shoot_rotate_token(shoot);
}

static void change_mode(ModelShoot *shoot) {
    tallies[TALLY_MODE]++;
    if (is_first(shoot))
        accounts_note_move();
    shoot_set_mode(shoot, !g_str_equal(shoot->mode, "enforce") && dice_chance(0.8) ? "enforce"
                          : dice_chance(0.7)                                       ? "observe"
                                                                                   : "off");
}

static void hibernate_or_wake(ModelShoot *shoot) {
    if (is_first(shoot))
        return;
    tallies[TALLY_HIBERNATION] += !shoot->is_hibernated;
    shoot_set_hibernated(shoot, !shoot->is_hibernated);
}

static void leave(void *data) {
    ModelShoot *shoot = data;
    if (!is_staying(shoot))
        return;
    tallies[TALLY_DEPARTURE]++;
    shoot_leave(shoot, dice_chance(0.5));
}

/* Some leave while we are still installing ourselves there. */
static void replace(ModelShoot *shoot) {
    if (is_first(shoot))
        return;
    leave(shoot);
    if (dice_chance(0.5))
        clock_after(dice_between(0, 300 * MILLISECOND), leave, shoots_add());
    shoots_add();
}

void seed_incidents_cause_one(void) {
    static void (*const incidents[])(ModelShoot *) = {give_work,    give_work,   slow_down,         slow_down,
                                                      change_token, change_mode, hibernate_or_wake, replace};
    ModelShoot *shoot = dice_pick(shoots);
    while (!is_staying(shoot))
        shoot = dice_pick(shoots);
    incidents[dice_between(0, G_N_ELEMENTS(incidents) - 1)](shoot);
}

void seed_incidents_slow_down_all(void) {
    EACH (ModelShoot, shoot, shoots)
        if (is_staying(shoot) && !is_first(shoot)) {
            slow_down(shoot);
            shoot_recover_machine(shoot);
        }
}

void seed_incidents_end(void) {
    EACH (ModelShoot, shoot, shoots) {
        shoot->server->fault_rate = 0;
        shoot->server->slow_until = MIN(shoot->server->slow_until, clock_now());
        shoot->server->overloaded_until = MIN(shoot->server->overloaded_until, clock_now());
        if (is_staying(shoot) && shoot->is_hibernated)
            shoot_set_hibernated(shoot, false);
        if (is_first(shoot) && !g_str_equal(shoot->mode, "enforce"))
            accounts_note_move();
        if (is_staying(shoot) && !g_str_equal(shoot->mode, "enforce"))
            shoot_set_mode(shoot, "enforce");
    }
}
