#include "server/kube/informer.h"

#include "server/kube/backoff.h"
#include "server/kube/watch_stream.h"
#include "server/log.h"
#include "server/metrics.h"

#include <malloc.h>

/* A watch that lasted this long was healthy, however it ended. */
#define HEALTHY_WATCH (10 * SECOND)

/* On a quiet server every watch falls silent, so that is seldom worth a request. */
#define SILENCES_PER_CHECK 8

/* But for the store, only the informer's thread touches this. */
typedef struct {
    InformerSpec spec;
    Store *store;
    pthread_t thread;
    char *version; /* where the next watch starts; NULL when a list is needed */
    bool version_is_in_doubt;
    bool was_answered; /* the last watch */
    char *fault;
    int failures, silences;
    GPtrArray *listed;
    WatchStream stream;
} Informer;

/* Keeps the cached view when nothing changed, so that a relist does not hold everything twice. */
static void on_listed(void *data, void *view) {
    Informer *informer = data;
    g_autoptr(Object) fresh = view;
    g_autoptr(Object) cached = store_get(informer->store, fresh->namespace, fresh->name);
    bool same = cached && g_str_equal(cached->resource_version, fresh->resource_version) &&
                g_str_equal(cached->uid, fresh->uid);
    g_ptr_array_add(informer->listed, object_ref(same ? cached : fresh));
}

static bool list(Informer *informer, GError **error) {
    const InformerSpec *spec = &informer->spec;
    g_autoptr(GPtrArray) listed = g_ptr_array_new_with_free_func(object_unref);
    informer->listed = listed;
    if (!kube_list_each(spec->client, &spec->query, on_listed, informer, &informer->version, error))
        return false;
    informer->version_is_in_doubt = false;
    bool first = !store_is_filled(informer->store);
    store_replace(informer->store, listed);
    malloc_trim(0); /* a list leaves freed pages in the middle of the heap */
    log_line(LOG_DEBUG, spec->name, "Listed", "%u objects at version %s", listed->len, informer->version);
    if (first && spec->on_filled)
        spec->on_filled(spec->data);
    return true;
}

static void on_event(void *data, WatchEvent event, Json object) {
    Informer *informer = data;
    g_free(informer->version);
    informer->version = json_string(json_at(object, "metadata", "resourceVersion"));
    informer->failures = informer->silences = 0;
    if (event == WATCH_BOOKMARK)
        return;
    g_autoptr(Object) view = kube_parse(informer->spec.client, &informer->spec.query, object);
    (event == WATCH_PUT ? store_put : store_remove)(informer->store, view);
}

static bool on_bytes(void *data, const char *bytes, size_t length, GError **error) {
    Informer *informer = data;
    if (length == 0) {
        informer->was_answered = true;
        metrics_set(METRIC_WATCH_UP, LABELS(informer->spec.name), 1);
        log_recovery(&informer->fault, informer->spec.name);
    }
    return watch_stream_feed(&informer->stream, bytes, length, error);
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

/* Returns whether the watch was healthy. */
static bool watch(Informer *informer, GError **error) {
    const InformerSpec *spec = &informer->spec;
    gint64 started = g_get_monotonic_time();
    bool ended = kube_watch(spec->client, &spec->query, informer->version, on_bytes, informer, error);
    watch_stream_clear(&informer->stream);
    gint64 lasted = g_get_monotonic_time() - started;
    informer->version_is_in_doubt = !ended || lasted < SHORTEST_WATCH;
    if (kube_error_is(*error, KUBE_ERROR_SILENT)) { /* no fault in itself; the next watch will tell */
        g_clear_error(error);
        ended = true;
        informer->version_is_in_doubt = ++informer->silences % SILENCES_PER_CHECK == 0;
    }
    if (lasted >= HEALTHY_WATCH)
        informer->failures = 0;
    return ended && lasted >= HEALTHY_WATCH;
}

/* A connection that breaks loses nothing. A server that was away may be back with another past. */
static bool spoils_version(const Informer *informer, const GError *error) {
    if (kube_error_is(error, KUBE_ERROR_TRANSPORT))
        return !informer->was_answered;
    return error && !kube_error_is(error, KUBE_ERROR_THROTTLED);
}

static bool follow(Informer *informer, GError **error) {
    informer->was_answered = false;
    bool may_watch = informer->version ? check_version(informer, error) : list(informer, error);
    bool healthy = may_watch && watch(informer, error);
    if (spoils_version(informer, *error))
        g_clear_pointer(&informer->version, g_free);
    return healthy;
}

static void *run(void *data) {
    Informer *informer = data;
    const InformerSpec *spec = &informer->spec;
    for (gint64 pause = 0; sleeper_sleep(&spec->client->stop, pause);) {
        g_autoptr(GError) error = NULL;
        pause = follow(informer, &error) ? 0 : backoff_delay(++informer->failures);
        if (kube_error_is(error, KUBE_ERROR_EXPIRED)) {
            log_line(LOG_INFO, spec->name, "Expired", "Listing again: %s", error->message);
        } else if (error && !spec->client->stop.stopped) {
            metrics_set(METRIC_WATCH_UP, LABELS(spec->name), 0);
            log_fault(&informer->fault, spec->name, "WatchFailed", error);
        }
    }
    return NULL;
}

static void informer_free(void *data) {
    Informer *informer = data;
    store_free(informer->store);
    g_free(informer->version);
    g_free(informer->fault);
    g_free(informer);
}

GPtrArray *informers_new(void) { return g_ptr_array_new_with_free_func(informer_free); }

Store *informers_add(GPtrArray *informers, const InformerSpec *spec) {
    Informer *informer = g_new0(Informer, 1);
    informer->spec = *spec;
    informer->store = store_new(spec->indexes, spec->on_change, spec->data);
    informer->stream = (WatchStream){.on_event = on_event, .data = informer};
    metrics_set(METRIC_WATCH_UP, LABELS(spec->name), 0);
    g_ptr_array_add(informers, informer);
    return informer->store;
}

void informers_start(GPtrArray *informers) {
    for (guint i = 0; i < informers->len; i++)
        ((Informer *)informers->pdata[i])->thread = thread_start("informer", run, informers->pdata[i]);
}

void informers_join(GPtrArray *informers) {
    for (guint i = 0; i < informers->len; i++)
        pthread_join(((Informer *)informers->pdata[i])->thread, NULL);
}
