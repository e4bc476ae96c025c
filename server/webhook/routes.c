#include "server/webhook/routes.h"

#include "server/log.h"
#include "server/metrics.h"
#include "server/webhook/keypair.h"

#define COMPLAINT_INTERVAL SECOND /* whoever can reach the port must not be able to fill the log */

/* The memory for a patch. The last is enough for the 256 KiB of annotations that an API server stores. */
static const size_t ALLOWANCES[] = {32 * KIB, 512 * KIB, 20 * MIB};

static const char OVER_BUDGET[] = "the large reviews in flight have reached the limit of 80 MiB";

static HttpReply text(unsigned code, const char *line) {
    return (HttpReply){code, NULL, g_strconcat(line, "\n", NULL)};
}

static HttpReply refuse(Routes *routes, const HttpRequest *request, unsigned code, const char *cause) {
    bool due = request->started_at - routes->complained_at >= COMPLAINT_INTERVAL;
    if (due)
        routes->complained_at = request->started_at;
    log_line(due ? LOG_WARN : LOG_DEBUG, request->path, "BadRequest", "%s", cause);
    metrics_add(METRIC_ADMISSION_REQUESTS, LABELS(request->path + 1, review_kind_name(REVIEW_OTHER), "error"), 1);
    return text(code, cause);
}

static void record(const char *route, const Review *review, const Verdict *verdict) {
    metrics_add(METRIC_ADMISSION_REQUESTS, LABELS(route, review_kind_name(review->kind), verdict_name(verdict)), 1);
    if (verdict->kept_cordon && !review->dry_run)
        metrics_add(METRIC_KEPT_CORDONS, NO_LABELS, 1);
    const char *remark = verdict->denial     ? verdict->denial
                         : verdict->warnings ? verdict->warnings->child->valuestring
                                             : NULL;
    LogLevel level = remark && !json_is(review->field_manager, PROBE_NAME) ? LOG_INFO : LOG_DEBUG;
    if (!log_enabled(level))
        return;
    g_autofree char *subject = review_subject(review);
    g_autofree char *user = json_excerpt(review->user);
    log_line(level, subject,
             verdict->denial        ? "Denied"
             : verdict->kept_cordon ? "CordonKept"
             : remark               ? "Warned"
                                    : "Reviewed",
             "%s (/%s for %.200s)", remark ? remark : verdict_name(verdict), route, user);
}

/* Judges again with more memory for as long as the patch needs it. False when the budget has none to give. */
static bool reach_verdict(Routes *routes, HttpRequest *request, const Review *review, bool mutate, Verdict *verdict) {
    Knowledge knowledge;
    if (!caches_share_knowledge(routes->caches, routes->policy, &knowledge))
        return true;
    for (size_t i = 0; i < G_N_ELEMENTS(ALLOWANCES); i++) {
        verdict_clear(verdict);
        if (!claim_resize(&request->claim, request->body.capacity + ALLOWANCES[i]))
            return false;
        verdict->allowance = ALLOWANCES[i];
        (mutate ? admission_mutate : admission_validate)(review, &knowledge, verdict);
        if (!verdict->overdrawn)
            break;
    }
    return true;
}

static HttpReply judge(Routes *routes, HttpRequest *request, bool mutate) {
    Review review;
    g_autoptr(GError) error = NULL;
    if (!review_parse(&review, request->body.bytes, request->body.length, &error)) {
        g_prefix_error(&error, "the body is not an AdmissionReview: ");
        return refuse(routes, request, 400, error->message);
    }
    g_auto(Verdict) verdict = {0};
    if (!reach_verdict(routes, request, &review, mutate, &verdict))
        return refuse(routes, request, 503, OVER_BUDGET);
    if (verdict.overdrawn)
        return refuse(routes, request, 413, "the patch would take more memory than the limit of 20 MiB");
    HttpReply reply = {200, "application/json", verdict_encode(&verdict, &review)};
    record(request->path + 1, &review, &verdict);
    metrics_observe(METRIC_ADMISSION_DURATION, LABELS(request->path + 1),
                    (double)(g_get_monotonic_time() - request->started_at) / SECOND);
    return reply;
}

HttpReply routes_admission(void *data, HttpRequest *request) {
    bool mutate = g_str_equal(request->path, "/mutate");
    if (!mutate && !g_str_equal(request->path, "/validate"))
        return text(404, "no such route; there are POST /mutate and POST /validate");
    if (!g_str_equal(request->method, "POST"))
        return text(405, "only POST is allowed");
    if (request->body.state == BODY_TOO_LARGE)
        return refuse(data, request, 413, "the body is larger than the limit of 7 MiB");
    if (request->body.state == BODY_OVER_BUDGET)
        return refuse(data, request, 503, OVER_BUDGET);
    return judge(data, request, mutate);
}

HttpReply routes_probes(void *data, HttpRequest *request) {
    Routes *routes = data;
    if (!g_str_equal(request->method, "GET") && !g_str_equal(request->method, "HEAD"))
        return text(405, "only GET is allowed");
    if (g_str_equal(request->path, "/healthz"))
        return text(200, "ok");
    if (g_str_equal(request->path, "/readyz"))
        return routes->stopping      ? text(503, "shutting down")
               : keypair_is_loaded() ? text(200, "ok")
                                     : text(503, "no certificate yet");
    if (!g_str_equal(request->path, "/metrics"))
        return text(404, "no such route; there are /metrics, /healthz and /readyz");
    HOLD(&routes->scraping);
    routes->before_scrape(routes->scrape_data);
    return (HttpReply){200, "text/plain; version=0.0.4; charset=utf-8", metrics_render()};
}
