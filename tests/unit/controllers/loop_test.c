#include "server/controllers/loop.h"
#include "tests/unit/unit.h"

static void enqueue_all(Loop *loop, G_GNUC_UNUSED const char *namespace, const char *reason) {
    loop_enqueue(loop, loop->controllers[0], "shoot", reason, reason);
}

static bool reconcile(Work *work, G_GNUC_UNUSED GError **error) {
    if (g_str_equal(work->name, "resync"))
        sleeper_stop(loop_state(work->loop, work->controller));
    return true;
}

TEST(resync_reconciles_everything_without_an_event) {
    Controller controller = {"probe", .reconcile = reconcile, .enqueue_all = enqueue_all};
    Sleeper resynced = {0};
    Clusters clusters = {.policy = unit_policy, .control = &(KubeClient){0}};
    Caches caches = {0};
    Loop *loop = loop_new(registry_new(&clusters, &caches), MILLISECOND);
    loop_add(loop, &controller, &resynced);
    loop_lead_until(loop, G_MAXINT64);
    loop_start(loop);
    CU_ASSERT_FALSE(sleeper_sleep(&resynced, MINUTE));
    loop_stop(loop);
    loop_join(loop);
    registry_free(loop->registry);
    loop_free(loop);
}
