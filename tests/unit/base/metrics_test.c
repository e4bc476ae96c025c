#include "server/base/metrics.h"
#include "server/base/sync.h"
#include "tests/unit/unit.h"

#include <string.h>

enum { THREADS = 8, SERIES = 50, ROUNDS = 100 };

static void *count_reviews(G_GNUC_UNUSED void *data) {
    for (int i = 0; i < SERIES * ROUNDS; i++) {
        metrics_add(METRIC_ADMISSION_REQUESTS, LABELS("race", integer_format(i % SERIES).text, "allowed"), 1);
        metrics_observe(METRIC_ADMISSION_DURATION, LABELS("race"), 0.5);
    }
    return NULL;
}

TEST(threads_that_count_at_once_lose_nothing_and_double_no_series) {
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        threads[i] = thread_start("count", count_reviews, NULL);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    g_autofree char *text = metrics_render();
    for (int i = 0; i < SERIES; i++) {
        g_autofree char *series =
            g_strdup_printf("{route=\"race\",kind=\"%d\",verdict=\"allowed\"} %d\n", i, THREADS * ROUNDS);
        CU_ASSERT_PTR_NOT_NULL(strstr(text, series));
    }
    CU_ASSERT_PTR_NOT_NULL(strstr(text, "admission_duration_seconds_count{route=\"race\"} 40000\n"));
    CU_ASSERT_PTR_NOT_NULL(strstr(text, "admission_duration_seconds_sum{route=\"race\"} 20000\n"));
}
