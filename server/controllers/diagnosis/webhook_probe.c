#include "server/controllers/diagnosis/webhook_probe.h"

#include "server/base/log.h"
#include "server/base/metrics.h"
#include "server/controllers/work.h"
#include "server/webhook/probe.h"

#define PROBE_RETRY (30 * SECOND) /* so that an alert ends soon after the cure */

typedef struct {
    _Atomic Reach reach[WEBHOOK_COUNT];
    atomic_bool is_refused; /* the last probe of a Node, for want of a right */
    atomic_bool is_probed;
    char *fault; /* its worker's alone */
} Probes;

static void clear(void *probes) { g_free(((Probes *)probes)->fault); }
static bool is_empty(void *probes) { return !((Probes *)probes)->is_probed; }
static const ShootDataType PROBES = {sizeof(Probes), NULL, clear, is_empty};

static void forget(Shoot *shoot) {
    Probes *probes = shoot_data(shoot, &PROBES);
    for (Webhook webhook = 0; webhook < WEBHOOK_COUNT; webhook++)
        probes->reach[webhook] = REACH_UNTRIED;
    probes->is_refused = false;
}

void webhook_probe_result(Shoot *shoot, Health *health) {
    const Probes *probes = shoot ? shoot_data(shoot, &PROBES) : NULL;
    health->is_refused = probes && probes->is_refused;
    for (Webhook webhook = 0; webhook < WEBHOOK_COUNT && probes; webhook++)
        health->reach[webhook] = probes->reach[webhook];
}

static void probe_nodes(const ShootClient *client, Reach reach[WEBHOOK_COUNT], GError **error) {
    g_autoptr(GPtrArray) nodes = store_all(client->nodes);
    if (nodes->len && (!client->policy.seed || client->watch.is_up))
        probe_target(client->target, nodes->pdata[0], &client->policy, reach, error);
}

static bool note(const ShootClient *client, Probes *probes, Webhook webhook, Reach reach) {
    Reach before = atomic_exchange(&probes->reach[webhook], reach);
    g_autofree char *subject =
        g_strconcat(WEBHOOK_NAMES[webhook], client->policy.seed ? "/" : NULL, client->namespace, NULL);
    if (reach == REACH_NO && before != REACH_NO)
        log_line(LOG_ERROR, subject, "WebhookUnreachable",
                 "A write went through without this webhook. Check that its configuration exists and has our "
                 "caBundle, and that the API server can reach us");
    if (reach == REACH_YES && before == REACH_NO)
        log_line(LOG_INFO, subject, "WebhookReachable", "The API server calls it again");
    return reach != REACH_NO;
}

const char *webhook_probe_namespace(const Loop *loop) {
    return *loop->policy->namespace ? loop->policy->namespace : loop->policy->own_namespace;
}

/* All probes wait in one bucket, so that those which hang occupy few workers. */
void webhook_probe_enqueue(Loop *loop, const char *namespace, gint64 delay) {
    Job job = {namespace, {LANE_WAKES, "", webhook_probe_controller.name}, delay};
    loop_enqueue_job(loop, &webhook_probe_controller, &job, "start");
}

static bool reconcile(Work *work, G_GNUC_UNUSED GError **error) {
    g_autoptr(Shoot) shoot = registry_get(work->loop->registry, work->name);
    const ShootClient *client = &shoot->client;
    if (shoot_observes(shoot) || shoot->state != SHOOT_AWAKE) { /* observing has no right to write, not even dry runs */
        forget(shoot);
        return true;
    }
    Reach reach[WEBHOOK_COUNT] = {0};
    g_autoptr(GError) in_control = NULL, in_target = NULL;
    probe_control(client->control, client->namespace, &client->policy, reach, &in_control);
    probe_nodes(client, reach, &in_target);
    if (!loop_leads(work->loop)) /* a shutdown fails requests too */
        return true;

    Probes *probes = shoot_data(shoot, &PROBES);
    probes->is_probed = true;
    probes->is_refused = kube_error_is_refusal(in_target);
    const GError *failure = in_control ? in_control : in_target; /* says nothing about a webhook */
    if (failure)
        log_fault(&probes->fault, work->controller->name, "ProbeFailed", failure);
    else
        log_recovery(&probes->fault, work->controller->name);
    bool all_reached = !failure;
    for (Webhook webhook = 0; webhook < WEBHOOK_COUNT; webhook++)
        all_reached &= note(client, probes, webhook, reach[webhook]);
    guint shoots = client->policy.seed ? registry_count(work->loop->registry) : 1;
    work_again_in(work, all_reached ? probe_delay(shoot->namespace, shoots, g_get_monotonic_time()) : PROBE_RETRY);
    return true;
}

static void begin_term(Loop *loop) {
    registry_for_each(loop->registry, forget);
    g_autoptr(GPtrArray) shoots =
        registry_list(loop->registry, loop->policy->seed ? "" : webhook_probe_namespace(loop));
    EACH (const Shoot, shoot, shoots)
        webhook_probe_enqueue(loop, shoot->namespace, FIRST_PROBE_DELAY);
}

static void publish(Shoot *shoot) {
    const Probes *probes = shoot_data(shoot, &PROBES);
    for (Webhook webhook = 0; webhook < WEBHOOK_COUNT; webhook++) {
        Reach reach = probes->reach[webhook];
        if (reach != REACH_UNTRIED && shoot->state == SHOOT_AWAKE && !shoot_observes(shoot))
            metrics_add_series(METRIC_WEBHOOK_REACHABLE, LABELS(shoot->namespace, WEBHOOK_NAMES[webhook]),
                               reach == REACH_YES);
    }
}

static void update_metrics(Loop *loop) {
    metrics_drop(METRIC_WEBHOOK_REACHABLE);
    if (loop_leads(loop))
        registry_for_each(loop->registry, publish);
}

const Controller webhook_probe_controller = {"webhook-probe", .reconcile = reconcile, .begin_term = begin_term,
                                             .update_metrics = update_metrics};
