#include "server/kube/queue.h"
#include "tests/unit/unit.h"

#define HERE ((BucketKey){LANE_WAKES, "shoot", "small"})

static bool takes(Queue *queue, gint64 now, const char *expected) {
    return g_strcmp0(queue_take(queue, now, &(Lane){0}), expected) == 0;
}

TEST(duplicates_merge_and_order_is_kept) {
    g_autoptr(Queue) queue = queue_new();
    for (const char *const *key = KEYS("a", "b", "a"); *key; key++)
        queue_add(queue, *key, HERE);
    CU_ASSERT_EQUAL(queue_depth(queue), 2);
    CU_ASSERT(takes(queue, NOW, "a") && takes(queue, NOW, "b") && takes(queue, NOW, NULL));
}

TEST(key_is_never_given_to_two_workers) {
    g_autoptr(Queue) queue = queue_new();
    queue_add(queue, "a", HERE);
    CU_ASSERT(takes(queue, NOW, "a"));
    queue_add(queue, "a", HERE);
    queue_add_at(queue, "a", HERE, NOW);
    CU_ASSERT(takes(queue, NOW, NULL));
    queue_finish(queue, "a", WORK_DONE, 0, NOW);
    CU_ASSERT(takes(queue, NOW, "a"));
    queue_finish(queue, "a", WORK_DONE, 0, NOW);
    CU_ASSERT(takes(queue, NOW + DAY, NULL));
}

TEST(earlier_timer_stands_and_an_early_run_ends_it) {
    g_autoptr(Queue) queue = queue_new();
    queue_add_at(queue, "a", HERE, NOW + 2);
    queue_add_at(queue, "a", HERE, NOW + 1);
    queue_add_at(queue, "a", HERE, NOW + 3);
    CU_ASSERT(queue_next_timer(queue) == NOW + 1 && takes(queue, NOW, NULL));
    queue_add(queue, "a", HERE);
    CU_ASSERT(takes(queue, NOW, "a") && queue_next_timer(queue) == 0);
}

static gint64 delay_after(Queue *queue, WorkResult result) {
    queue_add(queue, "a", HERE);
    queue_finish(queue, queue_take(queue, NOW, &(Lane){0}), result, 0, NOW);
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

/* A key is a lane's digit, a shoot's letter, a group's letter and a number. */
static void add_all(Queue *queue, const char *const *keys) {
    for (; *keys; keys++)
        queue_add(queue, *keys,
                  (BucketKey){(Lane)(**keys - '0'), (char[]){(*keys)[1], '\0'}, (char[]){(*keys)[2], '\0'}});
}

static void finishes_in_order(Queue *queue, const char *const *keys) {
    for (; *keys; keys++) {
        CU_ASSERT_FATAL(takes(queue, NOW, *keys));
        queue_finish(queue, *keys, WORK_DONE, 0, NOW);
    }
    CU_ASSERT(takes(queue, NOW, NULL));
}

TEST(lanes_go_in_order_and_shoots_and_their_classes_take_turns) {
    g_autoptr(Queue) queue = queue_new();
    add_all(queue, KEYS("2ax1", "1ax1", "1ax2", "1ax3", "1ay1", "1bx1", "1bx2", "0cx1"));
    finishes_in_order(queue, KEYS("0cx1", "1ax1", "1bx1", "1ay1", "1bx2", "1ax2", "1ax3", "2ax1"));
}

TEST(key_moves_to_the_place_that_it_was_last_given) {
    g_autoptr(Queue) queue = queue_new();
    add_all(queue, KEYS("1ax1", "1ax2", "1ax3"));
    queue_add(queue, "1ax3", (BucketKey){LANE_SNAPSHOTS, "a", "x"});
    add_all(queue, KEYS("1ax1"));
    finishes_in_order(queue, KEYS("1ax3", "1ax1", "1ax2"));
}

static int take_all(Queue *queue) {
    int count = 0;
    while (queue_take(queue, NOW, &(Lane){0}))
        count++;
    return count;
}

TEST(work_that_hangs_leaves_workers_for_other_classes_shoots_and_lanes) {
    g_autoptr(Queue) queue = queue_new();
    add_all(queue, KEYS("2ax1", "2ax2", "2ax3", "2ax4"));
    CU_ASSERT_EQUAL(take_all(queue), WORKERS_PER_GROUP);
    add_all(queue, KEYS("2ay1", "2ay2"));
    CU_ASSERT_EQUAL(take_all(queue), WORKERS_PER_SHOOT - WORKERS_PER_GROUP);
    add_all(queue, KEYS("2bx1", "2cx1", "2dx1", "2ex1", "2fx1", "2gx1"));
    CU_ASSERT_EQUAL(take_all(queue), WORKERS_PER_LANE - WORKERS_PER_SHOOT);
    add_all(queue, KEYS("1ax1"));
    CU_ASSERT(takes(queue, NOW, "1ax1") && takes(queue, NOW, NULL));
    queue_finish(queue, "2bx1", WORK_DONE, 0, NOW);
    CU_ASSERT(takes(queue, NOW, "2gx1"));
}

/* Each of the shoots has five keys. */
static void add_shoots(Queue *queue, int first, int count) {
    for (int i = 5 * first; i < 5 * (first + count); i++)
        queue_add(queue, integer_format(i).text, (BucketKey){LANE_PRESERVATION, integer_format(i / 5).text, ""});
}

/* Returns the keys that were taken. */
static GPtrArray *block_all(Queue *queue) {
    GPtrArray *keys = g_ptr_array_new();
    for (const char *key; (key = queue_take(queue, NOW, &(Lane){0}));) {
        queue_block(queue, key);
        g_ptr_array_add(keys, (char *)key);
    }
    return keys;
}

static bool serves_another_shoot(Queue *queue) {
    queue_add(queue, "other", (BucketKey){LANE_PRESERVATION, "other", ""});
    return takes(queue, NOW, "other");
}

TEST(fifty_shoots_that_turn_slow_leave_a_worker_for_another) {
    g_autoptr(Queue) queue = queue_new();
    for (int shoot = 0; shoot < 50; shoot++) { /* one by one, so that the first get all that they may */
        add_shoots(queue, shoot, 1);
        g_ptr_array_unref(block_all(queue));
    }
    CU_ASSERT(serves_another_shoot(queue));
}

TEST(any_number_of_shoots_that_are_known_to_be_slow_share_a_few_workers) {
    g_autoptr(Queue) queue = queue_new();
    add_shoots(queue, 0, 200);
    for (int round = 0; round < 3; round++) {
        g_autoptr(GPtrArray) keys = block_all(queue);
        CU_ASSERT(keys->len > 0 && keys->len <= BLOCKED_PER_LANE + WORKERS_PER_LANE);
        EACH (const char, key, keys) {
            queue_unblock(queue, key, true);
            queue_finish(queue, key, WORK_DONE, 0, NOW);
        }
    }
    g_autoptr(GPtrArray) keys = block_all(queue);
    CU_ASSERT_EQUAL(keys->len, BLOCKED_FOR_SLOW_SHOOTS);
    CU_ASSERT(serves_another_shoot(queue));
}
