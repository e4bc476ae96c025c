/* The gauges about orphans, records and webhooks, which are counted when somebody scrapes them. */
#include "server/controllers/keeper.h"
#include "server/metrics.h"

static size_t count_released(const Keeper *keeper, Store *records) {
    const char *scope = keeper->clusters->policy.namespace;
    if (!records || !store_is_filled(keeper->caches->machines))
        return 0;
    g_autoptr(GPtrArray) all = store_all(records);
    size_t count = 0;
    for (guint i = 0; i < all->len; i++) {
        const Record *record = all->pdata[i];
        g_autoptr(Machine) machine = store_get(keeper->caches->machines, record->machine_namespace, record->machine);
        bool is_ours = !*scope || g_str_equal(record->machine_namespace, scope);
        count += is_ours && !record_is_releasing(record, machine);
    }
    return count;
}

static void count_orphans(Shoot *shoot, gint64 counts[REASON_COUNT], gint64 ages[REASON_COUNT]) {
    gint64 now = g_get_real_time();
    g_autoptr(GPtrArray) deletions = deletions_list(&shoot->deletions);
    for (guint i = 0; i < deletions->len; i++) {
        const Deletion *deletion = deletions->pdata[i];
        Reason reason = deletion->reason;
        if (!deletion->is_orphan || shoot->state == SHOOT_HIBERNATED)
            continue;
        counts[reason]++;
        ages[reason] = MAX(ages[reason], now - deletion->machine->meta.deleted_at);
    }
}

static void publish_shoot(const Shoot *shoot, bool leads) {
    for (Webhook webhook = 0; webhook < WEBHOOK_COUNT && leads && shoot->state == SHOOT_AWAKE; webhook++) {
        Reach reach = shoot->reach[webhook];
        if (reach != REACH_UNTRIED && !shoot->policy.observe)
            metrics_add_series(METRIC_WEBHOOK_REACHABLE, LABELS(shoot->namespace, WEBHOOK_NAMES[webhook]),
                               reach == REACH_YES);
    }
    if (!shoot->policy.seed || !leads)
        return;
    const char *mode = mode_name(shoot->policy.observe ? MODE_OBSERVE : MODE_ENFORCE);
    metrics_add_series(METRIC_SHOOT_INFO, LABELS(shoot->namespace, mode, shoot_state_name(shoot->state)), 1);
    if (shoot->state == SHOOT_AWAKE)
        metrics_add_series(METRIC_SHOOT_WATCH_UP, LABELS(shoot->namespace), shoot->watch.is_up);
}

static void publish_shoots(Keeper *keeper) {
    metrics_drop(METRIC_WEBHOOK_REACHABLE);
    metrics_drop(METRIC_SHOOT_INFO);
    metrics_drop(METRIC_SHOOT_WATCH_UP);
    g_autoptr(GPtrArray) shoots = registry_list(keeper->actor->registry);
    for (guint i = 0; i < shoots->len; i++)
        publish_shoot(shoots->pdata[i], loop_leads(keeper->actor->loop));
}

void gauges_update(Keeper *keeper) {
    publish_shoots(keeper);
    stuck_gauge_update(keeper);
    const Caches *caches = keeper->caches;
    size_t released = count_released(keeper, caches->records);
    if (caches->old_records != caches->records)
        released += count_released(keeper, caches->old_records);
    metrics_set(METRIC_RELEASE_RECORDS, NO_LABELS, (double)released);

    gint64 counts[REASON_COUNT] = {0}, ages[REASON_COUNT] = {0};
    g_autoptr(GPtrArray) shoots = registry_list(keeper->actor->registry);
    for (guint i = 0; i < shoots->len && loop_leads(keeper->actor->loop); i++)
        count_orphans(shoots->pdata[i], counts, ages);
    for (Reason reason = 0; reason < REASON_COUNT; reason++)
        if (reason_applies_to_orphans(reason)) {
            metrics_set(METRIC_ORPHANS, LABELS(reason_name(reason)), (double)counts[reason]);
            metrics_set(METRIC_ORPHAN_AGE, LABELS(reason_name(reason)), (double)ages[reason] / SECOND);
        }
}
