#include "server/kube/backoff.h"
#include "server/kube/rate_limit.h"
#include "tests/unit/unit.h"

TEST(burst_is_free_and_the_rest_is_spaced) {
    RateLimit limit = rate_limit_new(10, 2);
    for (gint64 now = NOW; now <= NOW + HOUR; now += HOUR)
        for (gint64 i = 0; i < 5; i++)
            CU_ASSERT_EQUAL(rate_limit_reserve(&limit, false, now), MAX(i - 1, 0) * 100 * MILLISECOND);
}

TEST(urgent_requests_pass_bulk_ones_within_the_same_burst) {
    RateLimit limit = rate_limit_new(50, 100);
    for (gint64 i = 1; i <= 60; i++)
        CU_ASSERT_EQUAL(rate_limit_reserve(&limit, true, NOW), MAX(i - 50, 0) * 20 * MILLISECOND);
    for (gint64 i = 61; i <= 110; i++)
        CU_ASSERT_EQUAL(rate_limit_reserve(&limit, false, NOW), MAX(i - 100, 0) * 20 * MILLISECOND);
}

TEST(unlimited_client_still_honours_a_pause) {
    RateLimit limit = rate_limit_new(0, 100);
    for (int i = 0; i < 1000; i++)
        CU_ASSERT_EQUAL(rate_limit_reserve(&limit, false, NOW), 0);
    rate_limit_pause(&limit, NOW + SECOND);
    CU_ASSERT_EQUAL(rate_limit_reserve(&limit, false, NOW), SECOND);
}

TEST(backoff_runs_from_800_ms_to_30_s) {
    gint64 first = backoff_delay(1), last = backoff_delay(1000);
    CU_ASSERT(first >= 800 * MILLISECOND && first <= SECOND);
    CU_ASSERT(last >= 24 * SECOND && last <= 30 * SECOND);
}
