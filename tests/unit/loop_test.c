#include "server/controllers/loop.h"
#include "tests/unit/unit.h"

typedef struct {
    Controller controller;
    Sleeper resynced;
} Probe;

static void enqueue_all(void *data, const char *reason) {
    loop_enqueue(&((Probe *)data)->controller, "shoot", reason, reason);
}

static bool reconcile(void *data, Work *work, G_GNUC_UNUSED GError **error) {
    if (g_str_equal(work->name, "resync"))
        sleeper_stop(&((Probe *)data)->resynced);
    return true;
}

TEST(resync_reconciles_everything_without_an_event) {
    Probe probe = {.controller = {.name = "probe", .data = &probe, .reconcile = reconcile, .enqueue_all = enqueue_all}};
    Loop *loop = loop_new(MILLISECOND);
    loop_add(loop, &probe.controller);
    loop_lead_until(loop, G_MAXINT64);
    loop_start(loop);
    CU_ASSERT_FALSE(sleeper_sleep(&probe.resynced, MINUTE));
    loop_stop(loop);
    loop_join(loop);
    loop_free(loop);
}
