#include "server/controllers/deletion/release_limiter.h"
#include "tests/unit/unit.h"

static bool takes(ReleaseLimiter *limiter, const char *namespace, const char *uid, gint64 now) {
    Policy policy = {.orphan_release_limit = 2, .orphan_release_limit_total = 3};
    return release_limiter_take(limiter, &(Machine){.meta = {.namespace = namespace, .uid = uid}}, &policy, now);
}

TEST(limiter_counts_records_and_releases_under_way_for_an_hour) {
    g_auto(ReleaseLimiter) limiter = {0};
    release_limiter_note_record(
        &limiter,
        &(Record){.machine_uid = "old", .machine_namespace = "a", .trigger = TRIGGER_AUTOMATIC, .time = NOW - HOUR},
        NOW);
    release_limiter_note_record(
        &limiter,
        &(Record){.machine_uid = "manual", .machine_namespace = "a", .trigger = TRIGGER_OPERATOR, .time = NOW}, NOW);
    release_limiter_note_record(
        &limiter,
        &(Record){.machine_uid = "1", .machine_namespace = "a", .trigger = TRIGGER_AUTOMATIC, .time = NOW - MINUTE},
        NOW);
    CU_ASSERT(takes(&limiter, "a", "2", NOW) && takes(&limiter, "a", "2", NOW) && !takes(&limiter, "a", "3", NOW));
    CU_ASSERT(takes(&limiter, "b", "4", NOW) && !takes(&limiter, "b", "5", NOW));
    release_limiter_give_back(&limiter, "4");
    CU_ASSERT(takes(&limiter, "b", "5", NOW));
    CU_ASSERT(!takes(&limiter, "a", "3", NOW + 58 * MINUTE) && takes(&limiter, "a", "3", NOW + 59 * MINUTE));
}

TEST(limiter_keeps_a_place_whatever_the_watch_tells_of_an_earlier_record) {
    g_auto(ReleaseLimiter) limiter = {0};
    Record record = {.machine_uid = "1", .machine_namespace = "a", .trigger = TRIGGER_OPERATOR, .time = NOW - MINUTE};
    CU_ASSERT(takes(&limiter, "a", "1", NOW + SECOND / 2) && takes(&limiter, "a", "2", NOW));
    release_limiter_note_record(&limiter, &record, NOW);
    CU_ASSERT(!release_limiter_forget_record(&limiter, &record) && !takes(&limiter, "a", "3", NOW));

    record.trigger = TRIGGER_AUTOMATIC;
    record.time = NOW; /* a record has whole seconds */
    release_limiter_note_record(&limiter, &record, NOW);
    release_limiter_give_back(&limiter, "1");
    CU_ASSERT(!takes(&limiter, "a", "3", NOW));
    CU_ASSERT(release_limiter_forget_record(&limiter, &record) && takes(&limiter, "a", "3", NOW));
}
