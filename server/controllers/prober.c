/* Has the leader probe its webhooks at intervals. */
#include "server/controllers/keeper.h"
#include "server/log.h"

#define PROBE_INTERVAL (5 * MINUTE)
#define PROBE_RETRY (30 * SECOND) /* so that an alert ends soon after the cure */

static void probe_nodes(const Keeper *keeper, Reach reach[WEBHOOK_COUNT], GError **error) {
    const Shoot *shoot = keeper->actor->registry->only;
    g_autoptr(GPtrArray) nodes = shoot && shoot->nodes ? store_all(shoot->nodes) : NULL;
    if (nodes && nodes->len)
        probe_target(shoot->target, nodes->pdata[0], &shoot->policy, reach, error);
}

static bool note(Keeper *keeper, Webhook webhook, Reach reach) {
    Reach before = atomic_exchange(&keeper->reach[webhook], reach);
    if (reach == REACH_NO && before != REACH_NO)
        log_line(LOG_ERROR, WEBHOOK_NAMES[webhook], "WebhookUnreachable",
                 "A write went through without this webhook. Check that its configuration exists and has our "
                 "caBundle, and that the API server can reach us");
    if (reach == REACH_YES && before == REACH_NO)
        log_line(LOG_INFO, WEBHOOK_NAMES[webhook], "WebhookReachable", "The API server calls it again");
    return reach != REACH_NO;
}

const char *prober_namespace(const Keeper *keeper) {
    const Policy *policy = &keeper->clusters->policy;
    return *policy->namespace ? policy->namespace : policy->state_namespace;
}

bool prober_reconcile(void *data, Work *work, G_GNUC_UNUSED GError **error) {
    Keeper *keeper = data;
    Reach reach[WEBHOOK_COUNT] = {0};
    g_autoptr(GError) in_control = NULL, in_target = NULL;
    probe_control(keeper->clusters->control, work->namespace, &keeper->clusters->policy, reach, &in_control);
    probe_nodes(keeper, reach, &in_target);
    if (!loop_leads(keeper->actor->loop)) /* a shutdown fails requests too */
        return true;
    const GError *failure = in_control ? in_control : in_target; /* says nothing about a webhook */
    if (failure)
        log_fault(&keeper->probe_fault, keeper->prober.name, "ProbeFailed", failure);
    else
        log_recovery(&keeper->probe_fault, keeper->prober.name);
    bool all_reached = !failure;
    for (Webhook webhook = 0; webhook < WEBHOOK_COUNT; webhook++)
        all_reached &= note(keeper, webhook, reach[webhook]);
    work_again_in(work, all_reached ? PROBE_INTERVAL : PROBE_RETRY);
    return true;
}
