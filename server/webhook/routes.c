#include "server/webhook/routes.h"

#include "server/base/log.h"
#include "server/base/metrics.h"
#include "server/webhook/keypair.h"
#include "server/webhook/route.h"

#define COMPLAINT_INTERVAL SECOND              /* whoever can reach the port must not be able to fill the log */
#define DENIAL_LOG_INTERVAL (20 * MILLISECOND) /* nor must a shoot's administrators, by reviews that are denied */

/* The memory for a patch. The last is enough for the 256 KiB of annotations that an API server stores. */
static const size_t ALLOWANCES[] = {32 * KIB, 512 * KIB, 20 * MIB};

static const char OVER_BUDGET[] = "the large reviews in flight have reached the limit of 80 MiB";

static HttpReply text(unsigned code, const char *line) {
    return (HttpReply){code, NULL, g_strconcat(line, "\n", NULL)};
}

/* In a seed, whoever does not call with the seed's own key may be a shoot. */
static bool is_trusted(const Routes *routes, const Route *route) {
    return !routes->policy->seed || (!*route->shoot && routes->is_key(routes->data, "", route->key));
}

static bool is_due(_Atomic gint64 *last, gint64 now, gint64 interval) {
    bool due = now - *last >= interval;
    if (due)
        *last = now;
    return due;
}

/* A shoot's administrators can cause a refusal at will, so that must not page anybody. */
static HttpReply refuse(Routes *routes, const HttpRequest *request, unsigned code, const char *cause) {
    Route route = route_parse(request->path, routes->policy->seed);
    bool due = is_due(&routes->complained_at, request->started_at, COMPLAINT_INTERVAL);
    log_line(due ? LOG_WARN : LOG_DEBUG, route.shown, "BadRequest", "%s", cause);
    metrics_add(METRIC_ADMISSION_REQUESTS,
                LABELS(route.name, review_kind_name(REVIEW_OTHER), is_trusted(routes, &route) ? "error" : "refused"),
                1);
    return text(code, cause);
}

static void record(Routes *routes, const HttpRequest *request, const Route *route, const Review *review,
                   const Verdict *verdict) {
    metrics_add(METRIC_ADMISSION_REQUESTS, LABELS(route->name, review_kind_name(review->kind), verdict_name(verdict)),
                1);
    if (verdict->kept_cordon && !review->dry_run)
        metrics_add(METRIC_KEPT_CORDONS, NO_LABELS, 1);
    const char *warning = verdict->denial     ? verdict->denial
                          : verdict->warnings ? verdict->warnings->child->valuestring
                                              : NULL;
    LogLevel level = warning && !json_is(review->field_manager, PROBE_NAME) ? LOG_INFO : LOG_DEBUG;
    if (level == LOG_INFO && *route->shoot &&
        !is_due(&routes->logged_denial_at, request->started_at, DENIAL_LOG_INTERVAL))
        level = LOG_DEBUG;
    if (!log_enabled(level))
        return;
    g_autofree char *subject = review_subject(review);
    g_autofree char *user = json_excerpt(review->user);
    log_line(level, subject,
             verdict->denial        ? "Denied"
             : verdict->kept_cordon ? "CordonKept"
             : warning              ? "Warned"
                                    : "Reviewed",
             "%s (%s for %.200s)", warning ? warning : verdict_name(verdict), route->shown, user);
}

/* False for a review that is none of our business. A Node is one only on its shoot's path, which says whose it is. */
static bool find_mode(const Routes *routes, const Route *route, const Review *review, AdmissionContext *context) {
    if (!routes->policy->seed)
        return true;
    g_autofree char *namespace = *route->shoot ? g_strdup(route->shoot) : json_excerpt(review->namespace);
    g_autoptr(Shoot) shoot = registry_find(routes->registry, namespace);
    context->observes = shoot && shoot_observes(shoot);
    return shoot && (review->kind == REVIEW_NODE) == (*route->shoot != '\0');
}

/* Judges again with more memory for as long as the patch needs it. False when the budget has none to give. */
static bool reach_verdict(Routes *routes, HttpRequest *request, const Route *route, const Review *review,
                          Verdict *verdict) {
    AdmissionContext context;
    if (!caches_fill_admission_context(routes->caches, routes->policy, &context) ||
        !find_mode(routes, route, review, &context))
        return true;
    if (*route->shoot) /* a user there may have the name that we have in the seed */
        context.own_user = NULL;
    bool mutate = g_str_equal(route->name, "mutate");
    for (size_t i = 0; i < G_N_ELEMENTS(ALLOWANCES); i++) {
        verdict_clear(verdict);
        if (!claim_resize(&request->claim, request->body.capacity + ALLOWANCES[i]))
            return false;
        verdict->allowance = ALLOWANCES[i];
        (mutate ? admission_mutate : admission_validate)(review, &context, verdict);
        if (!verdict->overdrawn)
            break;
    }
    return true;
}

static HttpReply judge(Routes *routes, HttpRequest *request, const Route *route) {
    Review review;
    g_autoptr(GError) error = NULL;
    if (!review_parse(&review, request->body.bytes, request->body.length, &error)) {
        g_prefix_error(&error, "the body is not an AdmissionReview: ");
        return refuse(routes, request, 400, error->message);
    }
    if (*route->shoot && review.kind != REVIEW_NODE)
        return refuse(routes, request, 400, "a shoot's path takes only Nodes");
    g_auto(Verdict) verdict = {0};
    if (!reach_verdict(routes, request, route, &review, &verdict))
        return refuse(routes, request, 503, OVER_BUDGET);
    if (verdict.overdrawn)
        return refuse(routes, request, 413, "the patch would take more memory than the limit of 20 MiB");
    HttpReply reply = {200, "application/json", verdict_encode(&verdict, &review)};
    record(routes, request, route, &review, &verdict);
    metrics_observe(METRIC_ADMISSION_DURATION, LABELS(route->name),
                    (double)(g_get_monotonic_time() - request->started_at) / SECOND);
    return reply;
}

/* A connection has a thread, so a shoot's ends with its review. Callers without a shoot's key share one quota. */
void routes_admit(void *data, HttpRequest *request) {
    Routes *routes = data;
    if (!routes->policy->seed)
        return;
    Route route = route_parse(request->path, true);
    if (is_trusted(routes, &route))
        return;
    request->ends_connection = true;
    if (*route.shoot)
        request->slot =
            quota_take(&routes->quota, routes->is_key(routes->data, route.shoot, route.key) ? route.shoot : "");
    request->max_body = request->slot ? MAX_SHOOT_BODY : 0;
}

void routes_dismiss(void *routes, HttpRequest *request) {
    if (request->slot)
        quota_return(&((Routes *)routes)->quota, request->slot);
}

HttpReply routes_admission(void *data, HttpRequest *request) {
    const Routes *routes = data;
    Route route = route_parse(request->path, routes->policy->seed);
    if (!route.name)
        return text(404, "no such route; there are POST /mutate and POST /validate");
    if (!g_str_equal(request->method, "POST"))
        return text(405, "only POST is allowed");
    if (!*route.shoot && request->ends_connection)
        return refuse(data, request, 403, "in a seed, this route needs the key in the seed's webhook configurations");
    if (*route.shoot && !request->slot)
        return refuse(data, request, 429,
                      "the shoot has the limit of " G_STRINGIFY(MAX_SHOOT_REVIEWS) " reviews in flight");
    if (request->body.state == BODY_TOO_LARGE)
        return refuse(data, request, 413,
                      *route.shoot ? "the body is larger than a shoot's limit of 1 MiB"
                                   : "the body is larger than the limit of 7 MiB");
    if (request->body.state == BODY_OVER_BUDGET)
        return refuse(data, request, 503, OVER_BUDGET);
    return judge(data, request, &route);
}

static HttpReply readiness(const Routes *routes) {
    if (routes->stopping)
        return text(503, "shutting down");
    if (!keypair_validity().not_after)
        return text(503, "no certificate yet");
    if (x509_is_not_valid_yet(keypair_validity(), g_get_real_time()))
        return text(503, "the certificate is not valid yet");
    if (routes->discovery && !discovery_has_begun(routes->discovery))
        return text(503, "the shoots have not been listed yet");
    if (!routes->caches->machines) /* it then allows every review unchanged */
        return text(200, "ok");
    if (!caches_are_ready(routes->caches))
        return text(503, "the Machines and MachineClasses have not been listed yet");
    if (!routes->caches->own_user && (!routes->policy->observe || routes->policy->seed))
        return text(503, "our own user name is not known yet"); /* it would undo the leader's bookkeeping */
    return text(200, "ok");
}

HttpReply routes_probes(void *data, HttpRequest *request) {
    Routes *routes = data;
    if (!g_str_equal(request->method, "GET") && !g_str_equal(request->method, "HEAD"))
        return text(405, "only GET is allowed");
    if (g_str_equal(request->path, "/healthz"))
        return text(200, "ok");
    if (g_str_equal(request->path, "/readyz"))
        return readiness(routes);
    if (g_str_equal(request->path, "/debug/activity")) {
        g_autoptr(cJSON) activity = routes->report_activity(routes->data);
        return (HttpReply){200, "application/json", cJSON_PrintUnformatted(activity)};
    }
    if (!g_str_equal(request->path, "/metrics"))
        return text(404, "no such route; there are /metrics, /healthz and /readyz");
    HOLD(&routes->scraping);
    routes->before_scrape(routes->data);
    return (HttpReply){200, "text/plain; version=0.0.4; charset=utf-8", metrics_render()};
}
