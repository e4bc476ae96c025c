/* The model's watches, behind server/kube/multi.h. They lag, stall, fall silent and lose events. */
#include "server/kube/multi.h"
#include "tests/simulation/accounts.h"
#include "tests/simulation/clock.h"
#include "tests/simulation/dice.h"
#include "tests/simulation/network.h"
#include "tests/simulation/trace.h"

typedef struct {
    CURL *handle;
    void *owner;
    Transfer *transfer;
    Call call;
    gint64 version, lag, begins_at, ends_at;
    guint next; /* among its collection's changes */
    gint64 stalls_at, stalls_until;
    bool expires; /* when the stall ends */
    bool has_ended;
    CURLcode result;
} Stream;

struct Multi {
    GPtrArray *streams;
    bool was_woken;
};

static void stream_free(void *stream) {
    call_clear(&((Stream *)stream)->call);
    g_free(stream);
}

Multi *multi_new(void) {
    return g_memdup2(&(Multi){g_ptr_array_new_with_free_func(stream_free), false}, sizeof(Multi));
}

void multi_free(Multi *multi) {
    g_ptr_array_unref(multi->streams);
    g_free(multi);
}

static void plan_fault(Stream *stream) {
    stream->stalls_at = dice_between(clock_now(), stream->ends_at);
    stream->stalls_until = dice_chance(0.2) ? NEVER : stream->stalls_at + dice_between(SECOND, MINUTE);
    stream->expires = stream->stalls_until != NEVER && dice_chance(0.5);
    tallies[stream->expires ? TALLY_WATCH_EXPIRED : TALLY_WATCH_STALLED]++;
    trace_detail("The watch of %s stalls in %s", PLURALS[stream->call.collection],
                 duration_format(stream->stalls_at - clock_now()).text);
}

void multi_add(Multi *multi, CURL *handle, void *owner) {
    Transfer *transfer = transfer_of(handle);
    Stream *stream = g_new(Stream, 1);
    *stream = (Stream){.handle = handle, .owner = owner, .transfer = transfer, .stalls_at = NEVER};
    call_read(&stream->call, transfer->space, "GET", transfer->request->path, NULL);
    stream->version = g_ascii_strtoll(call_parameter(&stream->call, "resourceVersion"), NULL, 10);
    stream->ends_at = clock_now() + g_ascii_strtoll(call_parameter(&stream->call, "timeoutSeconds"), NULL, 10) * SECOND;
    stream->begins_at = transfer_delay(transfer) == NEVER ? NEVER : clock_now() + transfer_delay(transfer);
    const GArray *all = changes[stream->call.collection];
    for (stream->next = all->len;
         stream->next && g_array_index(all, Change, stream->next - 1).version > stream->version;)
        stream->next--;
    stream->lag = dice_between(MILLISECOND, transfer->server->longest_lag);
    if (dice_chance(5 * transfer->server->fault_rate))
        plan_fault(stream);
    g_ptr_array_add(multi->streams, stream);
}

void multi_remove(Multi *multi, CURL *handle) {
    for (guint i = multi->streams->len; i-- > 0;)
        if (((Stream *)multi->streams->pdata[i])->handle == handle)
            g_ptr_array_remove_index(multi->streams, i);
}

void multi_wake(Multi *multi) {
    multi->was_woken = true;
    clock_notify(changes);
}

static void end(Stream *stream, CURLcode result) {
    stream->has_ended = true;
    stream->result = result;
}

static void feed(Stream *stream, const char *text) {
    Transfer *transfer = stream->transfer;
    transfer->heard_at = clock_now();
    if (!transfer->request->sink(transfer->request->sink_data, text, strlen(text), &transfer->error))
        end(stream, CURLE_WRITE_ERROR);
}

/* Takes `object`. */
static void send_event(Stream *stream, const char *type, cJSON *object) {
    g_autoptr(GString) line = g_string_new(NULL);
    g_string_printf(line, "{\"type\":\"%s\",\"object\":", type);
    rest_append(line, object);
    feed(stream, g_string_append(line, "}\n")->str);
    cJSON_Delete(object);
}

static void send_change(Stream *stream, const Change *change) {
    if (stream->call.space && stream->call.space != change->space)
        return;
    if (change->version <= stream->version || !call_selects(&stream->call, change->now ? change->now : change->old))
        return;
    if (change->collection == MACHINES && !change->now && change->space == spaces->pdata[0])
        accounts_note_loss_seen(change);
    cJSON *object = cJSON_Duplicate(change->now ? change->now : change->old, true);
    cJSON_SetValuestring(at(object, "metadata", "resourceVersion"), integer_format(change->version).text);
    send_event(stream, !change->now ? "DELETED" : change->old ? "MODIFIED" : "ADDED", object);
}

static void expire(Stream *stream) { send_event(stream, "ERROR", document_new("{'kind':'Status','code':410}")); }

/* Sends what is due, and returns when more will be. */
static gint64 send_changes(Stream *stream) {
    const GArray *all = changes[stream->call.collection];
    for (; stream->next < all->len && !stream->has_ended; stream->next++) {
        const Change *change = &g_array_index(all, Change, stream->next);
        if (change->time + stream->lag > clock_now())
            return change->time + stream->lag;
        send_change(stream, change);
    }
    gint64 version = cluster_version(stream->call.collection);
    if (clock_now() < stream->ends_at || stream->has_ended)
        return stream->ends_at;
    if (version >= stream->version)
        send_event(stream, "BOOKMARK",
                   document_new("{'metadata':{'resourceVersion':'%s'}}", integer_format(version).text));
    end(stream, CURLE_OK);
    return NEVER;
}

static gint64 move_on(Stream *stream) {
    const Server *server = stream->transfer->server;
    if (clock_now() < server->down_until) {
        end(stream, CURLE_RECV_ERROR);
        return NEVER;
    }
    if (clock_now() < stream->begins_at)
        return stream->begins_at;
    KubeResponse *response = stream->transfer->response;
    if (!response->code && transfer_refusal(stream->transfer)) {
        response->code = rest_refuse(transfer_refusal(stream->transfer), "Refused", response->body);
        end(stream, CURLE_OK);
        return NEVER;
    }
    if (!response->code) {
        response->code = 200;
        feed(stream, "");
    }
    if (clock_now() < stream->stalls_at)
        return send_changes(stream);
    if (clock_now() < stream->stalls_until)
        return stream->stalls_until;
    if (stream->expires)
        expire(stream);
    return send_changes(stream);
}

bool multi_run(Multi *multi, gint64 until) {
    for (guint i = 0; i < multi->streams->len; i++) {
        Stream *stream = multi->streams->pdata[i];
        gint64 next = move_on(stream);
        until = stream->has_ended ? 0 : MIN(until, next);
    }
    if (!multi->was_woken && until > clock_now())
        clock_wait(changes, until);
    bool was_woken = multi->was_woken;
    multi->was_woken = false;
    return was_woken;
}

void *multi_next_done(Multi *multi, CURLcode *result) {
    for (guint i = 0; i < multi->streams->len; i++) {
        const Stream *stream = multi->streams->pdata[i];
        *result = stream->result;
        if (stream->has_ended)
            return stream->owner;
    }
    return NULL;
}
