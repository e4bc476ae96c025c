#include "server/kube/informer.h"

#include "server/base/log.h"
#include "server/base/metrics.h"
#include "server/kube/backoff.h"
#include "server/kube/watch_stream.h"

#include <malloc.h>

/* A watch that lasted this long was healthy, however it ended. */
#define HEALTHY_WATCH (10 * SECOND)

/* On a quiet server every watch falls silent, so that is seldom worth a request. */
#define SILENCES_PER_CHECK 8

struct Informer {
    InformerSpec spec;
    Store *store;
    InformerHealth *health, own_health;
    char *version; /* where the next watch starts; NULL when a list is needed */
    bool version_is_in_doubt;
    bool was_answered, has_heard; /* the last watch; the second is an event */
    char *fault;
    GError *error; /* of informer_open */
    int failures, silences, attempts;
    gint64 opened_at;
    GPtrArray *listed;
    WatchStream stream;
    MemoryCharge buffer;                                 /* `listed`, or the stream's partial event */
    _Atomic gint64 delivered_version, delivered_objects; /* as of the last change that the listeners have had */
};

/* Keeps the cached view when nothing changed, so that a relist does not hold everything twice. */
static void on_listed(void *data, void *view) {
    Informer *informer = data;
    g_autoptr(Object) fresh = view;
    g_autoptr(Object) cached = store_get(informer->store, fresh->namespace, fresh->name);
    bool same = cached && g_str_equal(cached->resource_version, fresh->resource_version) &&
                g_str_equal(cached->uid, fresh->uid);
    g_ptr_array_add(informer->listed, object_ref(same ? cached : fresh));
    memory_charge_resize(&informer->buffer, 2 * sizeof(void *) * informer->listed->len);
}

static void note_delivery(Informer *informer) {
    informer->delivered_objects = store_size(informer->store);
    informer->delivered_version = g_ascii_strtoll(informer->version, NULL, 10);
}

static bool list(Informer *informer, GError **error) {
    const InformerSpec *spec = &informer->spec;
    g_autoptr(GPtrArray) listed = views_new();
    informer->listed = listed;
    bool is_whole = kube_list_each(spec->client, &spec->query, on_listed, informer, &informer->version, error);
    memory_charge_resize(&informer->buffer, 0);
    if (!is_whole)
        return false;
    informer->version_is_in_doubt = false;
    bool first = !store_is_filled(informer->store);
    store_replace(informer->store, listed);
    malloc_trim(0); /* a list leaves freed pages in the middle of the heap */
    log_line(LOG_DEBUG, spec->name, "Listed", "%u objects at version %s", listed->len, informer->version);
    if (first && spec->on_filled)
        spec->on_filled(spec->data, spec->query.kind);
    note_delivery(informer);
    return true;
}

static void on_event(void *data, WatchEvent event, Json object) {
    Informer *informer = data;
    g_free(informer->version);
    informer->version = json_string(json_at(object, "metadata", "resourceVersion"));
    informer->failures = informer->silences = 0;
    informer->has_heard = true;
    if (event == WATCH_BOOKMARK)
        return;
    g_autoptr(Object) view = kube_parse(informer->spec.client, &informer->spec.query, object);
    if (event != WATCH_PUT && informer->spec.on_deleted)
        informer->spec.on_deleted(informer->spec.data, view);
    (event == WATCH_PUT ? store_put : store_remove)(informer->store, view);
    note_delivery(informer);
}

static void set_up(Informer *informer, bool up) {
    const InformerSpec *spec = &informer->spec;
    bool was_up = atomic_exchange(&informer->health->is_up, up);
    if (!spec->store)
        metrics_set(METRIC_WATCH_UP, LABELS(spec->name), up);
    if (up && !was_up && spec->on_up)
        spec->on_up(spec->data);
}

static bool on_bytes(void *data, const char *bytes, size_t length, GError **error) {
    Informer *informer = data;
    if (length == 0) {
        informer->was_answered = true;
        informer->health->contact = CONTACT_NOT_IN_DOUBT;
        set_up(informer, true);
        log_recovery(&informer->fault, informer->spec.name);
    }
    if (!watch_stream_feed(&informer->stream, bytes, length, error))
        return false;
    memory_charge_resize(&informer->buffer, informer->stream.partial ? informer->stream.partial->len : 0);
    return kube_check_budget(informer->buffer.account, error);
}

static void drop_partial_event(Informer *informer) {
    watch_stream_clear(&informer->stream);
    memory_charge_resize(&informer->buffer, 0);
}

/* A watch from a version that a restored etcd has not reached stays open and says nothing. */
static bool check_version(Informer *informer, GError **error) {
    if (!informer->version_is_in_doubt)
        return true;
    g_autofree char *current = kube_current_version(informer->spec.client, &informer->spec.query, error);
    if (!current)
        return false;
    if (g_ascii_strtoull(current, NULL, 10) < g_ascii_strtoull(informer->version, NULL, 10))
        return kube_fail(error, KUBE_ERROR_EXPIRED,
                         "the server has gone back from version %.20s to %.20s, as after a restore of etcd",
                         informer->version, current);
    return true;
}

KubeStream *informer_open(Informer *informer) {
    const InformerSpec *spec = &informer->spec;
    GError **error = &informer->error;
    informer->was_answered = informer->has_heard = false;
    if (memory_account_is_refused(informer->buffer.account) && !kube_check_budget(informer->buffer.account, error))
        return NULL;
    if (informer->version ? !check_version(informer, error) : !list(informer, error))
        return NULL;
    informer->opened_at = g_get_monotonic_time();
    return kube_watch(spec->client, &spec->query, informer->version, on_bytes, informer, error);
}

typedef enum { WATCH_WAS_HEALTHY, WATCH_FAILED, WATCH_IS_TO_BE_REPEATED } Ending;

static Ending end_watch(Informer *informer, KubeStream *stream, CURLcode result, GError **error) {
    bool again = false;
    bool ended = kube_stream_close(stream, result, ++informer->attempts, &again, error);
    drop_partial_event(informer);
    if (again) {
        informer->version_is_in_doubt = false;
        return WATCH_IS_TO_BE_REPEATED;
    }
    informer->attempts = 0;
    gint64 lasted = g_get_monotonic_time() - informer->opened_at;
    bool has_timed_out = ended && lasted >= SHORTEST_WATCH;
    bool was_silent = kube_error_is(*error, KUBE_ERROR_SILENT); /* no fault in itself; the next watch will tell */
    if (was_silent)
        g_clear_error(error);
    informer->version_is_in_doubt = !has_timed_out;
    if (was_silent || (has_timed_out && !informer->has_heard))
        informer->version_is_in_doubt = ++informer->silences % SILENCES_PER_CHECK == 0;
    if (*error)
        kube_fail_to("watch", &informer->spec.query, error);
    if (lasted >= HEALTHY_WATCH)
        informer->failures = 0;
    return !*error && lasted >= HEALTHY_WATCH ? WATCH_WAS_HEALTHY : WATCH_FAILED;
}

/* A connection that breaks loses nothing. A server that was away may have been restored from a backup. */
static bool spoils_version(const Informer *informer, const GError *error) {
    if (kube_error_is(error, KUBE_ERROR_TRANSPORT))
        return !informer->was_answered;
    return error && !kube_error_is_overload(error);
}

gint64 informer_close(Informer *informer, KubeStream *stream, CURLcode result) {
    const InformerSpec *spec = &informer->spec;
    g_autoptr(GError) error = g_steal_pointer(&informer->error);
    if (stream && end_watch(informer, stream, result, &error) != WATCH_FAILED)
        return 0;
    if (spoils_version(informer, error))
        g_clear_pointer(&informer->version, g_free);
    informer->health->contact = kube_error_is(error, KUBE_ERROR_TRANSPORT) ? CONTACT_LOST : CONTACT_NOT_IN_DOUBT;
    if (kube_error_is(error, KUBE_ERROR_EXPIRED)) {
        log_line(LOG_INFO, spec->name, "Expired", "Listing again: %s", error->message);
    } else if (error && !spec->client->stop.stopped) {
        set_up(informer, false);
        if (kube_error_is(error, KUBE_ERROR_OVER_BUDGET)) {
            store_empty(informer->store);
            malloc_trim(0);
        }
        log_fault(&informer->fault, spec->name, "WatchFailed", error);
    }
    return backoff_delay(++informer->failures);
}

void informer_reset(Informer *informer, KubeStream *stream) {
    bool again;
    if (stream)
        kube_stream_close(stream, CURLE_ABORTED_BY_CALLBACK, 1, &again, NULL);
    drop_partial_event(informer);
    g_clear_error(&informer->error);
    g_clear_pointer(&informer->version, g_free);
    g_clear_pointer(&informer->fault, g_free);
    informer->failures = 0;
    informer->health->contact = CONTACT_NOT_IN_DOUBT;
    if (!informer->spec.store) /* it is shutting down, and reviews may still read its store */
        return;
    store_empty(informer->store);
    set_up(informer, false);
}

bool informer_was_answered(const Informer *informer) { return informer->was_answered; }

bool informer_is_failing(const Informer *informer) { return informer->fault != NULL; }

void informer_report(Informer *informer, cJSON *report) {
    const InformerSpec *spec = &informer->spec;
    if (!informer->health->is_up)
        return;
    g_autofree char *path = kube_list_path(spec->client, &spec->query);
    json_set_text(report, path, "watches", spec->name, "path");
    json_set(report, json_new_integer(informer->delivered_version), "watches", spec->name, "version");
    json_set(report, json_new_integer(informer->delivered_objects), "watches", spec->name, "objects");
}

Store *informer_store(const Informer *informer) { return informer->store; }

Informer *informer_new(const InformerSpec *spec) {
    Informer *informer = NEW(Informer, .spec = *spec, .buffer.account = spec->client->account);
    informer->store = spec->store ? spec->store : store_new(spec->indexes, spec->on_change, spec->data);
    informer->health = spec->health ? spec->health : &informer->own_health;
    informer->stream = (WatchStream){.on_event = on_event, .data = informer};
    set_up(informer, false);
    return informer;
}

void informer_free(Informer *informer) {
    informer_reset(informer, NULL);
    if (!informer->spec.store)
        store_free(informer->store);
    if (informer->spec.on_freed)
        informer->spec.on_freed(informer->spec.data);
    g_free(informer);
}
