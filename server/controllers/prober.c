/* Has the leader probe its webhooks at intervals. */
#include "server/controllers/keeper.h"
#include "server/log.h"

#define PROBE_RETRY (30 * SECOND) /* so that an alert ends soon after the cure */

static void probe_nodes(const Shoot *shoot, Reach reach[WEBHOOK_COUNT], GError **error) {
    g_autoptr(GPtrArray) nodes =
        shoot->nodes && (!shoot->policy.seed || shoot->watch.is_up) ? store_all(shoot->nodes) : NULL;
    if (nodes && nodes->len)
        probe_target(shoot->target, nodes->pdata[0], &shoot->policy, reach, error);
}

static bool note(Shoot *shoot, Webhook webhook, Reach reach) {
    Reach before = atomic_exchange(&shoot->reach[webhook], reach);
    g_autofree char *subject =
        g_strconcat(WEBHOOK_NAMES[webhook], shoot->policy.seed ? "/" : NULL, shoot->namespace, NULL);
    if (reach == REACH_NO && before != REACH_NO)
        log_line(LOG_ERROR, subject, "WebhookUnreachable",
                 "A write went through without this webhook. Check that its configuration exists and has our "
                 "caBundle, and that the API server can reach us");
    if (reach == REACH_YES && before == REACH_NO)
        log_line(LOG_INFO, subject, "WebhookReachable", "The API server calls it again");
    return reach != REACH_NO;
}

const char *prober_namespace(const Keeper *keeper) {
    const Policy *policy = &keeper->clusters->policy;
    return *policy->namespace ? policy->namespace : policy->own_namespace;
}

/* All probes wait in one line, so that those which hang occupy few workers. */
void prober_enqueue(Keeper *keeper, const char *namespace, gint64 delay) {
    loop_enqueue_job(&keeper->prober,
                     &(Job){.name = namespace, .place = {LANE_WAKES, "", keeper->prober.name}, .delay = delay},
                     "start");
}

bool prober_reconcile(void *data, Work *work, G_GNUC_UNUSED GError **error) {
    Keeper *keeper = data;
    g_autoptr(Shoot) shoot = registry_get(keeper->actor->registry, work->name);
    /* Observing has no right to write, not even as a dry run. */
    if (shoot->policy.observe || shoot->state != SHOOT_AWAKE) {
        shoot_forget_probes(shoot);
        return true;
    }
    Reach reach[WEBHOOK_COUNT] = {0};
    g_autoptr(GError) in_control = NULL, in_target = NULL;
    probe_control(shoot->control, shoot->namespace, &shoot->policy, reach, &in_control);
    probe_nodes(shoot, reach, &in_target);
    if (!loop_leads(keeper->actor->loop)) /* a shutdown fails requests too */
        return true;
    shoot->is_refused = kube_error_is_refusal(in_target);
    const GError *failure = in_control ? in_control : in_target; /* says nothing about a webhook */
    if (failure)
        log_fault(&shoot->probe_fault, keeper->prober.name, "ProbeFailed", failure);
    else
        log_recovery(&shoot->probe_fault, keeper->prober.name);
    bool all_reached = !failure;
    for (Webhook webhook = 0; webhook < WEBHOOK_COUNT; webhook++)
        all_reached &= note(shoot, webhook, reach[webhook]);
    guint shoots = shoot->policy.seed ? registry_count(keeper->actor->registry) : 1;
    work_again_in(work, all_reached ? probe_delay(shoot->namespace, shoots, g_get_monotonic_time()) : PROBE_RETRY);
    return true;
}
