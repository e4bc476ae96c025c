#include "server/webhook/probe.h"
#include "tests/unit/unit.h"

TEST(few_shoots_are_probed_at_the_interval) {
    CU_ASSERT_EQUAL(probe_delay("shoot", 1, HOUR), PROBE_INTERVAL);
    CU_ASSERT_EQUAL(probe_delay("shoot", PROBE_INTERVAL / PROBE_SPACING, HOUR), PROBE_INTERVAL);
}

TEST(many_shoots_spread_over_a_round_and_keep_their_turns) {
    enum { SHOOTS = 250, QUARTERS = 4 };
    gint64 round = SHOOTS * PROBE_SPACING;
    int counts[QUARTERS] = {0};
    for (int i = 0; i < SHOOTS; i++) {
        g_autofree char *namespace = g_strdup_printf("shoot--project--%d", i);
        gint64 delay = probe_delay(namespace, SHOOTS, HOUR);
        CU_ASSERT_FATAL(delay > 0 && delay <= round);
        CU_ASSERT_EQUAL(probe_delay(namespace, SHOOTS, HOUR + delay + SECOND), round - SECOND);
        counts[(delay - 1) * QUARTERS / round]++;
    }
    for (int i = 0; i < QUARTERS; i++)
        CU_ASSERT(counts[i] > SHOOTS / QUARTERS / 2);
}
