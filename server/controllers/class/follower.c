#include "server/controllers/class/follower.h"

#include "server/controllers/class/tracker.h"

#define LEADER_TIME (10 * SECOND) /* in which the leader usually saves it, and our caches catch up */

void class_follower_enqueue(Loop *loop, const MachineClass *class, const char *reason) {
    loop_enqueue_after(loop, &class_follower_controller, class->meta.namespace, class->meta.name, LEADER_TIME, reason);
}

static bool reconcile(Work *work, GError **error) {
    if (!loop_leads(work->loop))
        class_tracker_save(work, NULL, true, error);
    return !*error;
}

const Controller class_follower_controller = {"class-follower", LANE_SNAPSHOTS, .serves_shoots = true,
                                              .runs_on_followers = true, .reconcile = reconcile};
