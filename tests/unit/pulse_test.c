#include "handlers/reconcile/pulse.h"
#include "tests/unit/unit.h"

/* Reads a Lease of 15 s at second `at`. */
static void read_at(Pulse *pulse, gint64 at, gint64 renew_time) {
    pulse_observe(pulse, &(Lease){.renew_time = renew_time, .duration = 15 * SECOND}, at * SECOND, at * SECOND + 1);
}

static McmState state(const Pulse *pulse, gint64 first_seen, gint64 now) {
    return pulse_state(pulse, first_seen * SECOND, now * SECOND);
}

TEST(one_reading_proves_nothing_whatever_its_time_says) {
    Pulse pulse = {0};
    read_at(&pulse, 100, NOW + DAY);
    CU_ASSERT_EQUAL(state(&pulse, 100, 100), MCM_UNPROVEN);
}

TEST(renewal_counts_only_for_orphans_seen_before_it_and_only_for_a_duration) {
    Pulse pulse = {0};
    read_at(&pulse, 100, 7);
    read_at(&pulse, 102, 5); /* its clock may even run backwards */
    CU_ASSERT_EQUAL(state(&pulse, 100, 102), MCM_ALIVE);
    CU_ASSERT_EQUAL(state(&pulse, 101, 102), MCM_UNPROVEN);
    CU_ASSERT_EQUAL(state(&pulse, 100, 115), MCM_UNPROVEN);
}

TEST(change_seen_after_a_long_gap_proves_neither_life_nor_silence) {
    Pulse pulse = {0};
    read_at(&pulse, 100, 1);
    read_at(&pulse, 200, 2);
    CU_ASSERT_EQUAL(state(&pulse, 100, 200), MCM_UNPROVEN);
    CU_ASSERT_FALSE(pulse_is_silent(&pulse));
}

TEST(silence_takes_a_whole_duration) {
    Pulse pulse = {0};
    read_at(&pulse, 100, 1);
    read_at(&pulse, 115, 1);
    CU_ASSERT_FALSE(pulse_is_silent(&pulse));
    read_at(&pulse, 116, 1);
    CU_ASSERT(pulse_is_silent(&pulse) && state(&pulse, 100, 116) == MCM_DOWN);
}

TEST(giving_the_lease_up_is_not_a_renewal) {
    Pulse pulse = {0};
    read_at(&pulse, 100, 1);
    pulse_observe(&pulse, &(Lease){.renew_time = 2, .duration = SECOND, .released = true}, 102 * SECOND, 102 * SECOND);
    CU_ASSERT_EQUAL(state(&pulse, 100, 102), MCM_DOWN);
    CU_ASSERT_FALSE(pulse_is_silent(&pulse)); /* a rolling update of MCM does not restart the grace period */
}
