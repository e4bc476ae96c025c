#include "server/kube/queue.h"
#include "tests/unit/unit.h"

static bool takes(Queue *queue, gint64 now, const char *expected) {
    return g_strcmp0(queue_take(queue, now), expected) == 0;
}

TEST(duplicates_merge_and_order_is_kept) {
    g_autoptr(Queue) queue = queue_new();
    for (const char *const *key = KEYS("a", "b", "a"); *key; key++)
        queue_add(queue, *key);
    CU_ASSERT_EQUAL(queue_depth(queue), 2);
    CU_ASSERT(takes(queue, NOW, "a") && takes(queue, NOW, "b") && takes(queue, NOW, NULL));
}

TEST(key_is_never_given_to_two_workers) {
    g_autoptr(Queue) queue = queue_new();
    queue_add(queue, "a");
    CU_ASSERT(takes(queue, NOW, "a"));
    queue_add(queue, "a");
    queue_add_at(queue, "a", NOW);
    CU_ASSERT(takes(queue, NOW, NULL));
    queue_finish(queue, "a", WORK_DONE, NOW);
    CU_ASSERT(takes(queue, NOW, "a"));
    queue_finish(queue, "a", WORK_DONE, NOW);
    CU_ASSERT(takes(queue, NOW + DAY, NULL));
}

TEST(earlier_timer_stands_and_an_early_run_ends_it) {
    g_autoptr(Queue) queue = queue_new();
    queue_add_at(queue, "a", NOW + 2);
    queue_add_at(queue, "a", NOW + 1);
    queue_add_at(queue, "a", NOW + 3);
    CU_ASSERT(queue_next_timer(queue) == NOW + 1 && takes(queue, NOW, NULL));
    queue_add(queue, "a");
    CU_ASSERT(takes(queue, NOW, "a") && queue_next_timer(queue) == 0);
}

static gint64 delay_after(Queue *queue, WorkResult result) {
    queue_add(queue, "a");
    queue_finish(queue, queue_take(queue, NOW), result, NOW);
    return MAX(queue_next_timer(queue) - NOW, 0);
}

TEST(retries_follow_the_designed_periods) {
    g_autoptr(Queue) queue = queue_new();
    const gint64 seconds[] = {5, 10, 20, 40, 80, 160, 180, 180};
    CU_ASSERT_EQUAL(delay_after(queue, WORK_CONFLICT), 200 * MILLISECOND);
    for (size_t i = 0; i < G_N_ELEMENTS(seconds); i++)
        CU_ASSERT_EQUAL(delay_after(queue, WORK_FAILED), seconds[i] * SECOND);
    CU_ASSERT_EQUAL(delay_after(queue, WORK_DONE), 0);
    CU_ASSERT_EQUAL(delay_after(queue, WORK_FAILED), 5 * SECOND);
}

TEST(endless_conflicts_slow_down) {
    g_autoptr(Queue) queue = queue_new();
    for (int i = 0; i < 100; i++)
        delay_after(queue, WORK_CONFLICT);
    CU_ASSERT_EQUAL(delay_after(queue, WORK_CONFLICT), RETRY_LONGEST);
}
