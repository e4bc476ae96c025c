#include "server/kube/client.h"

#include "handlers/base/containers.h"
#include "handlers/base/times.h"
#include "server/base/metrics.h"
#include "server/base/steady_time.h"

#include <openssl/ssl.h>

#define MAX_RETRY_AFTER MINUTE /* so that one odd answer cannot halt us for long */
#define SHORT_PAUSE (2 * SECOND)
#define SMALLEST_UPLOAD_BUFFER 16384L /* libcurl's minimum. It keeps the buffer for as long as the watch */
#define SMALL_BUFFER 2048L
#define MAX_ATTEMPTS 3
#define MAX_SHOOT_ANSWER (4 * MIB) /* a list that needs more is asked for in smaller pages */

KubeClient *kube_client_new(const char *cluster, const KubeConfig *config, const Policy *policy, RateLimit limit,
                            GError **error) {
    g_autoptr(KubeClient) client =
        NEW(KubeClient, .cluster = cluster, .config = config, .policy = policy, .limit = limit);
    g_auto(Credentials) first = {0};
    /* A plugin may depend on the network, so its failure is not a reason to refuse to start. */
    if (!config->exec.arguments && !credentials_get(&client->credentials, config, &client->stop, &first, error))
        return NULL;
    return g_steal_pointer(&client);
}

void kube_client_free(KubeClient *client) {
    kube_client_close_idle(client);
    g_clear_pointer(&client->sessions, tls_sessions_free);
    g_clear_pointer(&client->account, memory_account_unref);
    credentials_clear(&client->credentials.current);
    g_free(client);
}

void kube_client_make_one_of_many(KubeClient *client, MemoryBudget *budget) {
    client->is_one_of_many = true;
    client->account = memory_account_new(budget);
    client->sessions = tls_sessions_new();
}

void kube_client_stop(KubeClient *client) { sleeper_stop(&client->stop); }

static _Thread_local KubeWorker this_worker;

void kube_client_set_worker(KubeWorker worker) { this_worker = worker; }

gint64 kube_client_paused_until(KubeClient *client) {
    HOLD(&client->lock);
    return client->limit.paused_until;
}

/* How long a request may sleep for Retry-After. What a write was decided on would grow old, and a shoot's list keeps
 * others from starting. */
static gint64 longest_pause(const KubeClient *client, const KubeRequest *request) {
    if (this_worker.on_shoot_wait)
        return 0;
    return request->body || client->is_one_of_many ? SHORT_PAUSE : G_MAXINT64;
}

static bool reserve(KubeClient *client, const KubeRequest *request, gint64 *wait, GError **error) {
    gint64 now = g_get_monotonic_time();
    HOLD(&client->lock);
    if (client->limit.paused_until - now > longest_pause(client, request))
        return kube_fail(error, KUBE_ERROR_PAUSED, "the server has asked us to wait");
    *wait = rate_limit_reserve(&client->limit, this_worker.is_bulk, now);
    return true;
}

static CURL *new_handle(const KubeClient *client) {
    CURL *handle = curl_easy_init();
    if (client->sessions)
        tls_sessions_lend(client->sessions, handle);
    return handle;
}

static KubeRequest with_limits(const KubeClient *client, const KubeRequest *request) {
    KubeRequest limited = *request;
    limited.max_response = client->is_one_of_many ? MAX_SHOOT_ANSWER : 0;
    limited.account = client->account;
    if (client->timeout && !request->sink)
        limited.timeout = client->timeout;
    return limited;
}

static CURL *borrow_handle(KubeClient *client) {
    HOLD(&client->lock);
    if (!client->idle_handles)
        return new_handle(client);
    CURL *handle = client->idle_handles->data;
    client->idle_handles = g_slist_delete_link(client->idle_handles, client->idle_handles);
    return handle;
}

static void return_handle(KubeClient *client, CURL *handle) {
    if (client->is_one_of_many && client != this_worker.target) {
        curl_easy_cleanup(handle);
        return;
    }
    HOLD(&client->lock);
    client->idle_handles = g_slist_prepend(client->idle_handles, handle);
}

static GSList *take_idle_handles(KubeClient *client) {
    HOLD(&client->lock);
    return g_steal_pointer(&client->idle_handles);
}

void kube_client_close_idle(KubeClient *client) { g_slist_free_full(take_idle_handles(client), curl_easy_cleanup); }

static bool await_turn(KubeClient *client, gint64 wait, Credentials *credentials, GError **error) {
    if (!sleeper_sleep(&client->stop, wait))
        return kube_fail(error, KUBE_ERROR_STOPPED, "shutting down");
    return credentials_get(&client->credentials, client->config, &client->stop, credentials, error);
}

static void learn_from(KubeClient *client, const KubeRequest *request, const Credentials *credentials,
                       KubeResponse *response) {
    metrics_add(METRIC_API_REQUESTS, LABELS(client->cluster, request->method, integer_format(response->code).text), 1);
    if (response->date)
        client->clock_ahead = response->date - g_get_real_time();
    if (response->date && g_str_equal(client->cluster, "control"))
        steady_time_note(response->date);
    if (response->code == 401)
        credentials_reject(&client->credentials, credentials);
    if (request->refusal_is_not_overload || response->code < 400)
        response->retry_after = 0;
    HOLD(&client->lock);
    if (response->retry_after)
        rate_limit_pause(&client->limit, g_get_monotonic_time() + MIN(response->retry_after, MAX_RETRY_AFTER));
}

gint64 kube_client_now(const KubeClient *client) {
    gint64 ahead = client->clock_ahead;
    return g_get_real_time() + (ABS(ahead) > MAX_CLOCK_SKEW ? ahead : 0);
}

static bool perform(KubeClient *client, const KubeRequest *request, gint64 wait, KubeResponse *response,
                    GError **error) {
    g_auto(Credentials) credentials = {0};
    if (!await_turn(client, wait, &credentials, error))
        return false;
    CURL *handle = borrow_handle(client);
    KubeRequest limited = with_limits(client, request);
    Transfer *transfer = transfer_begin(handle, client->config, &credentials, &client->stop, &limited, response);
    CURLcode result = transfer_may_go_on(transfer) ? curl_easy_perform(handle) : CURLE_ABORTED_BY_CALLBACK;
    bool answered = transfer_end(transfer, result, error);
    return_handle(client, handle);
    learn_from(client, request, &credentials, response);
    client->last_date = response->date;
    return answered;
}

static void tell_worker(const KubeClient *client, bool wait_begins) {
    if (this_worker.on_shoot_wait && client->is_one_of_many)
        this_worker.on_shoot_wait(this_worker.data, wait_begins);
}

static bool exchange(KubeClient *client, const KubeRequest *request, KubeResponse *response, GError **error) {
    gint64 wait;
    if (!reserve(client, request, &wait, error))
        return false;
    tell_worker(client, true);
    bool answered = perform(client, request, wait, response, error);
    tell_worker(client, false);
    return answered;
}

static bool fail_with_answer(const KubeResponse *response, GError **error) {
    Json status;
    json_parse(response->body->str, response->body->len, NULL, &status, NULL);
    return kube_fail_with_status(response->code, status, error);
}

/* Both answers mean that nothing was done. After a 429, a write is decided on again instead. */
static bool deserves_another_attempt(const KubeClient *client, const KubeRequest *request, const KubeResponse *response,
                                     int attempt) {
    if (response->code == 401)
        return attempt == 1;
    return response->code == 429 && response->retry_after && !request->body &&
           response->retry_after <= longest_pause(client, request) && attempt < MAX_ATTEMPTS;
}

GBytes *kube_client_send(KubeClient *client, const KubeRequest *request, GError **error) {
    for (int attempt = 1;; attempt++) {
        g_autoptr(GString) body = g_string_new(NULL);
        KubeResponse response = {.body = body};
        if (!exchange(client, request, &response, error))
            return NULL;
        if (response.code / 100 == 2)
            return g_string_free_to_bytes(g_steal_pointer(&body));
        if (deserves_another_attempt(client, request, &response, attempt))
            continue;
        fail_with_answer(&response, error);
        return NULL;
    }
}

/* OpenSSL makes room to send a whole record when a session ticket arrives, and keeps it until the next request. */
static CURLcode send_small_records(G_GNUC_UNUSED CURL *handle, void *context, G_GNUC_UNUSED void *data) {
    SSL_CTX_set_max_send_fragment(context, SMALL_BUFFER);
    return CURLE_OK;
}

KubeStream *kube_stream_open(KubeClient *client, const KubeRequest *request, GError **error) {
    Credentials credentials = {0};
    gint64 wait;
    if (!reserve(client, request, &wait, error) || !await_turn(client, wait, &credentials, error))
        return NULL;
    KubeStream *stream =
        NEW(KubeStream, .client = client, .request = with_limits(client, request), .path = g_strdup(request->path),
            .response.body = g_string_new(NULL), .handle = new_handle(client));
    stream->request.path = stream->path;
    stream->transfer = transfer_begin(stream->handle, client->config, &credentials, &client->stop, &stream->request,
                                      &stream->response);
    curl_easy_setopt(stream->handle, CURLOPT_UPLOAD_BUFFERSIZE, SMALLEST_UPLOAD_BUFFER);
    if (client->is_one_of_many) {
        curl_easy_setopt(stream->handle, CURLOPT_BUFFERSIZE, SMALL_BUFFER);
        curl_easy_setopt(stream->handle, CURLOPT_SSL_CTX_FUNCTION, send_small_records);
    }
    stream->credentials.serial = credentials.serial;
    credentials_clear(&credentials);
    return stream;
}

bool kube_stream_close(KubeStream *stream, CURLcode result, int attempt, bool *again, GError **error) {
    bool answered = transfer_end(stream->transfer, result, error);
    learn_from(stream->client, &stream->request, &stream->credentials, &stream->response);
    bool succeeded = answered && (stream->response.code / 100 == 2 || fail_with_answer(&stream->response, error));
    *again = answered && deserves_another_attempt(stream->client, &stream->request, &stream->response, attempt);
    curl_easy_cleanup(stream->handle);
    g_string_free(stream->response.body, TRUE);
    g_free(stream->path);
    g_free(stream);
    return succeeded;
}
