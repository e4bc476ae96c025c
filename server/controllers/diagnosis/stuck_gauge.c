#include "server/controllers/diagnosis/stuck_gauge.h"

#include "handlers/machine/preservation.h"
#include "server/base/metrics.h"
#include "server/controllers/diagnosis/examination.h"

/* For a whole seed, series that are 0 would run into thousands. */
static void publish(const Loop *loop, Shoot *shoot) {
    g_auto(Examination) examination = {0};
    examination_make(&examination, shoot);
    gint64 counts[REASON_COUNT] = {[REASON_NODE_LEFT_BEHIND] = examination.nodes_left_behind->len};
    gint64 invalid_values = 0; /* whatever else is wrong with those Machines */
    EACH (const Examined, one, examination.examined) {
        counts[examined_reason(one)]++;
        invalid_values += preservation_has_invalid_value(one->machine, one->node, &shoot->client.policy);
    }
    EACH (const Pool, pool, examination.pools)
        counts[pool->finding.plan.reason]++;

    bool shows_zero = loop->registry->only != NULL;
    if (invalid_values || shows_zero)
        metrics_add_series(METRIC_INVALID_PRESERVE_VALUES, LABELS(shoot->namespace), (double)invalid_values);
    for (Reason reason = 0; reason < REASON_COUNT; reason++) {
        bool is_of_pools = reason_severity(reason) == SEVERITY_POOL;
        bool is_known = is_of_pools ? caches_know_pools(loop->caches) : reason_is_stuck(reason);
        if (is_known && (counts[reason] || shows_zero))
            metrics_add_series(is_of_pools ? METRIC_STUCK_POOLS : METRIC_STUCK_MACHINES,
                               LABELS(shoot->namespace, reason_name(reason)), (double)counts[reason]);
    }
}

/* Other controllers have made a Shoot for each namespace with a Machine or a pool, and keep MCM's Leases being read. */
static void update_metrics(Loop *loop) {
    metrics_drop(METRIC_STUCK_MACHINES);
    metrics_drop(METRIC_STUCK_POOLS);
    metrics_drop(METRIC_INVALID_PRESERVE_VALUES);
    if (!loop_leads(loop) || !caches_are_ready(loop->caches))
        return;
    EACH_OF (Shoot, shoot, registry_list(loop->registry, ""))
        publish(loop, shoot);
}

const Controller stuck_gauge_controller = {"stuck-gauge", .update_metrics = update_metrics};
