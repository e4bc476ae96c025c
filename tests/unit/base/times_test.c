#include "tests/unit/unit.h"

static gint64 parsed(const char *text) {
    gint64 duration;
    return duration_parse(text, &duration, NULL) ? duration : -1;
}

TEST(durations_are_spelled_as_in_go) {
    CU_ASSERT_EQUAL(parsed("0"), 0);
    CU_ASSERT_EQUAL(parsed("90s"), 90 * SECOND);
    CU_ASSERT_EQUAL(parsed("1h30m"), 90 * MINUTE);
    CU_ASSERT_EQUAL(parsed("+1.5h"), 90 * MINUTE);
    CU_ASSERT_EQUAL(parsed("2h0m0.25s"), 2 * HOUR + 250 * MILLISECOND);
    CU_ASSERT_EQUAL(parsed("1ms2us3µs1000ns"), 1006);
    for (const char *const *text = KEYS("", "10", "s", "1d", "-1s", "1e3s", "1..2s", "1h 5m", "0x10s", "9999999h");
         *text; text++)
        CU_ASSERT_EQUAL(parsed(*text), -1);
}

TEST(ages_read_like_kubectls) {
    CU_ASSERT_STRING_EQUAL(duration_format(-SECOND).text, "0s");
    CU_ASSERT_STRING_EQUAL(duration_format(119 * SECOND).text, "119s");
    CU_ASSERT_STRING_EQUAL(duration_format(200 * SECOND).text, "3m20s");
    CU_ASSERT_STRING_EQUAL(duration_format(179 * MINUTE).text, "179m");
    CU_ASSERT_STRING_EQUAL(duration_format(5 * HOUR).text, "5h");
    CU_ASSERT_STRING_EQUAL(duration_format(50 * HOUR).text, "2d2h");
}

TEST(instants_keep_their_microseconds_and_their_zone) {
    CU_ASSERT_EQUAL(time_from_json(unit_json("\"2030-01-01T01:00:00.250000+01:00\"")), NOW + 250 * MILLISECOND);
    CU_ASSERT_STRING_EQUAL(time_format_micro(NOW + 7).text, "2030-01-01T00:00:00.000007Z");
    CU_ASSERT_EQUAL(time_from_json(unit_json("\"soon\"")), 0);
}
