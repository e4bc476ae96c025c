#include "tests/simulation/network.h"

#include "handlers/base/containers.h"
#include "server/kube/status.h"
#include "tests/simulation/clock.h"
#include "tests/simulation/dice.h"
#include "tests/simulation/invariants.h"
#include "tests/simulation/replicas.h"
#include "tests/simulation/seed_checks.h"
#include "tests/simulation/shoots.h"
#include "tests/simulation/trace.h"

/* As in server/kube/transfer.c. */
#define REQUEST_TIMEOUT (30 * SECOND)
#define SILENCE_LIMIT (75 * SECOND)

#define LONGEST_DELAY (40 * SECOND) /* so a write can land after its sender has given up */

Server control, target;

typedef enum { DELIVERED, REQUEST_LOST, REPLY_LOST, REFUSED, DELAYED, FATAL } Fate;

/* Reference-counted, since its sender may give up first. */
typedef struct {
    Call call;
    const Server *server;
    Process *sender;
    Fate fate;
    long refusal;
    GString *reply;
    long code; /* 0 for a broken connection */
    bool has_ended;
} Exchange;

static void exchange_clear(void *data) {
    Exchange *exchange = data;
    call_clear(&exchange->call);
    g_string_free(exchange->reply, TRUE);
}

Transfer *transfer_of(CURL *handle) {
    char *transfer;
    curl_easy_getinfo(handle, CURLINFO_PRIVATE, &transfer);
    return (Transfer *)transfer;
}

Transfer *transfer_begin(CURL *handle, const KubeConfig *config, const Credentials *credentials, const Sleeper *stop,
                         const KubeRequest *request, KubeResponse *response) {
    Space *space = cluster_find_space(config->server + strlen("https://"));
    Server *server = !space ? &control : space->shoot ? space->shoot->server : &target;
    Transfer *transfer = NEW(Transfer, server, request, response, clock_now(), .stop = stop, .space = space);
    if (space && space->shoot)
        transfer->token = seed_check_request(space->shoot, credentials->token);
    curl_easy_setopt(handle, CURLOPT_PRIVATE, transfer);
    tallies[TALLY_REQUEST]++;
    return transfer;
}

gint64 transfer_delay(const Transfer *transfer) {
    return clock_now() < transfer->server->slow_until ? transfer->server->delay : 0;
}

long transfer_refusal(const Transfer *transfer) {
    if (transfer->token < transfer->server->oldest_token)
        return 401;
    return clock_now() < transfer->server->overloaded_until ? 429 : 0;
}

bool transfer_may_go_on(Transfer *transfer) {
    if (transfer->error)
        return false;
    if (transfer->stop->stopped)
        return kube_fail(&transfer->error, KUBE_ERROR_STOPPED, "shutting down");
    if (transfer->request->fence && clock_now() >= *transfer->request->fence)
        return kube_fail(&transfer->error, KUBE_ERROR_STOPPED, "this replica no longer leads");
    return clock_now() - transfer->heard_at < SILENCE_LIMIT ||
           kube_fail(&transfer->error, KUBE_ERROR_SILENT, "the connection has gone silent");
}

bool transfer_end(Transfer *transfer, CURLcode result, GError **error) {
    GError *own = transfer->error;
    g_free(transfer);
    if (!own)
        return result == CURLE_OK || kube_fail(error, KUBE_ERROR_TRANSPORT, "%s", curl_easy_strerror(result));
    g_propagate_error(error, own);
    return false;
}

/* Most requests are for Leases, and most harm is done by the other writes. */
static Fate choose_fate(const Server *server, const Call *call) {
    static const struct {
        Tallied tally;
        const char *words;
    } faults[] = {[REQUEST_LOST] = {TALLY_REQUEST_LOST, "is lost"},
                  [REPLY_LOST] = {TALLY_REPLY_LOST, "loses its reply"},
                  [REFUSED] = {TALLY_ERROR_REPLY, "gets an error"},
                  [DELAYED] = {TALLY_REQUEST_DELAYED, "is delayed"},
                  [FATAL] = {TALLY_CRASH, "is its sender's last"}};
    bool is_step = call->body && call->collection <= SECRETS && !call->writer.is_dry_run;
    double weight = is_step ? 3 : call->collection == LEASES ? 0.1 : 0.3;
    if (clock_now() < server->down_until || !dice_chance(server->fault_rate * weight))
        return DELIVERED;
    Fate fate = is_step && dice_chance(0.1) ? FATAL : (Fate)dice_between(REQUEST_LOST, DELAYED);
    tallies[faults[fate].tally]++;
    trace_detail("%s %s %s", call->method, call->path, faults[fate].words);
    return fate;
}

static gint64 latency(void) { return dice_between(MILLISECOND / 2, 10 * MILLISECOND); }

static void end_exchange(void *data) {
    Exchange *exchange = data;
    exchange->has_ended = true;
    clock_notify(exchange);
    g_rc_box_release_full(exchange, exchange_clear);
}

static void arrive(void *data) {
    Exchange *exchange = data;
    Fate fate = clock_now() < exchange->server->down_until ? REQUEST_LOST : exchange->fate;
    if (fate != REQUEST_LOST && exchange->refusal) {
        exchange->code = rest_refuse(exchange->refusal, "Refused", exchange->reply);
        clock_after(latency(), end_exchange, exchange);
        return;
    }
    if (fate != REQUEST_LOST && exchange->call.collection == PODS && exchange->call.subresource)
        invariants_note_eviction_request(exchange->call.name);
    if (fate == REFUSED)
        exchange->code = rest_refuse((long[]){409, 429, 500}[dice_between(0, 2)], "Injected", exchange->reply);
    else if (fate != REQUEST_LOST)
        exchange->code = rest_answer(&exchange->call, exchange->reply);
    if (fate == REPLY_LOST)
        exchange->code = 0;
    if (fate == FATAL)
        replicas_crash(exchange->sender);
    bool hangs = !exchange->code && dice_chance(0.2);
    clock_after(hangs ? dice_between(0, LONGEST_DELAY) : latency(), end_exchange, exchange);
}

static CURLcode await_end(Transfer *transfer, const Exchange *exchange) {
    const KubeRequest *request = transfer->request;
    gint64 deadline = clock_now() + (request->timeout ? request->timeout : REQUEST_TIMEOUT);
    while (!exchange->has_ended && clock_now() < deadline && transfer_may_go_on(transfer))
        clock_wait(exchange, MIN(deadline, clock_now() + SECOND));
    if (!exchange->has_ended)
        return CURLE_OPERATION_TIMEDOUT;
    transfer->response->code = exchange->code;
    transfer->response->date = exchange->code ? (clock_wall() + clock_server_error) / SECOND * SECOND : 0;
    transfer->response->retry_after = exchange->code == 429 ? dice_between(1, exchange->refusal ? 32 : 5) * SECOND : 0;
    g_string_append(transfer->response->body, exchange->reply->str);
    if (request->warnings)
        g_string_append(request->warnings, exchange->call.writer.warnings->str);
    return exchange->code ? CURLE_OK : CURLE_RECV_ERROR;
}

CURLcode perform(CURL *handle) __asm__("__wrap_curl_easy_perform");

CURLcode perform(CURL *handle) {
    Transfer *transfer = transfer_of(handle);
    Exchange *exchange = g_rc_box_new0(Exchange);
    *exchange = (Exchange){.server = transfer->server, .sender = clock_process(), .reply = g_string_new(NULL)};
    exchange->refusal = transfer_refusal(transfer);
    call_read(&exchange->call, transfer->space, transfer->request->method, transfer->request->path,
              transfer->request->body);
    exchange->fate = choose_fate(transfer->server, &exchange->call);
    gint64 on_the_way = exchange->fate == DELAYED ? dice_between(SECOND, LONGEST_DELAY) : latency();
    if (transfer_delay(transfer) != NEVER)
        clock_after(MAX(on_the_way, transfer_delay(transfer)), arrive, g_rc_box_acquire(exchange));
    CURLcode result = await_end(transfer, exchange);
    g_rc_box_release_full(exchange, exchange_clear);
    return result;
}
