#include "server/shoots/client.h"

bool shoot_is_in_target(Kind kind) { return kind == KIND_NODE || kind == KIND_POD || kind == KIND_BUDGET; }

static Store *cache_for(const ShootClient *client, const Query *query) {
    const Caches *caches = client->caches;
    switch (query->kind) {
    case KIND_MACHINE: return caches->machines;
    case KIND_MACHINE_CLASS: return caches->classes;
    case KIND_SNAPSHOT: return caches->snapshots;
    case KIND_HISTORY: return caches->histories;
    case KIND_RECORD:
        return g_str_equal(query->namespace, client->policy.record_namespace) ? caches->records : caches->old_records;
    case KIND_NODE: return client->nodes;
    default: return NULL;
    }
}

static Object *cached_view(const ShootClient *client, const Query *query) {
    return store_get(cache_for(client, query), query->namespace ? query->namespace : "", query->name);
}

/* The client for a request that is about to be sent, or NULL. end_request must follow. */
static KubeClient *begin_request(ShootClient *client, Kind kind, GError **error) {
    if (!shoot_is_in_target(kind))
        return client->control;
    if (client->watch.contact == CONTACT_LOST) { /* its informer is trying, so no worker has to wait */
        g_set_error(error, KUBE_ERROR, KUBE_ERROR_TRANSPORT, "no answer from %s", client->target->config->server);
        return NULL;
    }
    return breaker_admit(&client->breaker, g_get_monotonic_time(), error) ? client->target : NULL;
}

static void end_request(ShootClient *client, Kind kind, const GError *failure) {
    if (shoot_is_in_target(kind))
        breaker_report(&client->breaker, failure, g_get_monotonic_time());
}

static Query with_timeout(const ShootClient *client, const Query *query) {
    Query timed = *query;
    if (shoot_is_in_target(query->kind)) {
        timed.timeout = TARGET_TIMEOUT;
        timed.list_timeout =
            client->target->is_one_of_many ? 2 * TARGET_TIMEOUT : 0; /* other shoots await the worker */
    }
    return timed;
}

static LiveRead begin_read(const ShootClient *client, const Query *query) {
    return (LiveRead){.cached = cached_view(client, query), .asked_at = g_get_monotonic_time()};
}

static void keep_read(ShootClient *client, const Query *query, LiveRead *read, const Object *view) {
    read->views = views_new();
    if (view)
        g_ptr_array_add(read->views, object_ref(view));
    live_read_cache_put(&client->live_reads, query, read);
}

bool shoot_read(ShootClient *client, const Query *query, void *view, GError **error) {
    *(void **)view = NULL;
    KubeClient *cluster = begin_request(client, query->kind, error);
    if (!cluster)
        return false;
    g_auto(LiveRead) read = begin_read(client, query);
    Query timed = with_timeout(client, query);
    GError *failure = NULL;
    if (kube_get(cluster, &timed, view, &failure))
        keep_read(client, query, &read, *(void **)view);
    end_request(client, query->kind, failure);
    return pass_on(&failure, error);
}

/* A cache's views have less than another parser gives, but they tell when its read is out of date. */
static bool resolve(const Query *query, const LiveRead *read, const Object *cached, const Object **known) {
    return (!query->parse || cached == read->cached) && live_read_resolve(read, cached, known);
}

ReadOptions read_recent(void) { return (ReadOptions){.not_before = g_get_monotonic_time() - LIVE_READS_KEPT}; }
ReadOptions read_live(void) { return (ReadOptions){.live = true, .not_before = g_get_monotonic_time() - LIVE_FOR}; }

static void log_use(ReadLog *log, const Query *query, gint64 asked_at) {
    if (log && query->kind == KIND_SECRET && (!log->secrets_asked_at || asked_at < log->secrets_asked_at))
        log->secrets_asked_at = asked_at;
}

static bool has_failed(const ReadLog *log, const Query *query, GError **error) {
    g_autofree char *key = log && log->failures ? live_read_key(query) : NULL;
    const GError *failure = key ? g_hash_table_lookup(log->failures, key) : NULL;
    if (failure)
        g_propagate_error(error, g_error_copy(failure));
    return failure != NULL;
}

/* Takes `failure`, which may be NULL, and returns whether there was none. */
static bool log_request(ReadLog *log, const Query *query, GError *failure, GError **error) {
    if (log)
        log->requests++;
    if (log && shoot_is_in_target(query->kind))
        log->target_heard_at = g_get_monotonic_time();
    if (log && failure) {
        if (!log->failures)
            log->failures = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_error_free);
        g_hash_table_insert(log->failures, live_read_key(query), g_error_copy(failure));
    }
    return pass_on(&failure, error);
}

bool shoot_get(ShootClient *client, const Query *query, ReadOptions options, void *view, GError **error) {
    bool is_filled = store_is_filled(cache_for(client, query));
    g_autoptr(Object) cached = cached_view(client, query);
    g_auto(LiveRead) read = {0};
    const Object *known = NULL;
    if (live_read_cache_get(&client->live_reads, query, options.not_before, &read) &&
        resolve(query, &read, cached, &known)) {
        log_use(options.log, query, read.asked_at);
        *(void **)view = object_ref(known);
        return true;
    }
    bool cache_will_do = !options.live && is_filled && (!query->parse || !cached);
    *(void **)view = cache_will_do ? g_steal_pointer(&cached) : NULL;
    if (cache_will_do || has_failed(options.log, query, error))
        return cache_will_do;
    GError *failure = NULL;
    log_use(options.log, query, g_get_monotonic_time());
    shoot_read(client, query, view, &failure);
    return log_request(options.log, query, failure, error);
}

void *shoot_recall(ShootClient *client, Kind kind, const char *name) {
    void *view = NULL;
    shoot_get(client, QUERY(kind, client->namespace, name), read_recent(), &view, NULL);
    return view;
}

bool shoot_recall_snapshot(ShootClient *client, const char *fingerprint, Snapshot **snapshot, GError **error) {
    g_autofree char *name = snapshot_name(client->namespace, fingerprint);
    return shoot_get(client, QUERY(KIND_SNAPSHOT, client->policy.state_namespace, name), read_recent(), snapshot,
                     error);
}

GPtrArray *shoot_list(ShootClient *client, const Query *query, ReadOptions options, GError **error) {
    g_auto(LiveRead) read = {0};
    if (live_read_cache_get(&client->live_reads, query, options.not_before, &read))
        return g_steal_pointer(&read.views);
    if (query->kind == KIND_NODE && client->target->is_one_of_many) { /* each worker's copy would use up its budget */
        g_set_error(error, KUBE_ERROR, KUBE_ERROR_TRANSPORT, "the shoot's Nodes cannot be watched");
        return NULL;
    }
    KubeClient *cluster = has_failed(options.log, query, error) ? NULL : begin_request(client, query->kind, error);
    if (!cluster)
        return NULL;
    Query timed = with_timeout(client, query);
    GError *failure = NULL;
    read.asked_at = g_get_monotonic_time();
    read.views = kube_list(cluster, &timed, &failure);
    if (read.views)
        live_read_cache_put(&client->live_reads, query, &read);
    end_request(client, query->kind, failure);
    log_request(options.log, query, failure, error);
    return g_steal_pointer(&read.views);
}

bool shoot_write(ShootClient *client, const Write *write, const _Atomic gint64 *fence, GError **error) {
    KubeClient *cluster = begin_request(client, write->kind, error);
    if (!cluster)
        return false;
    const Query *query = QUERY(write->kind, write->namespace, write->name);
    bool names_what_it_stores = write->verb != WRITE_EVICT;
    g_auto(LiveRead) read = begin_read(client, query);
    g_autoptr(Object) stored = NULL;
    GError *failure = NULL;
    bool written = kube_write(cluster, write, &(WriteOptions){.fence = fence, .result = &stored}, &failure);
    if (written && names_what_it_stores)
        keep_read(client, query, &read, stored);
    if (kube_error_is_conflict(failure) && names_what_it_stores)
        shoot_read(client, query, &stored, NULL);
    end_request(client, write->kind, failure);
    return pass_on(&failure, error);
}

void shoot_client_clear(ShootClient *client) {
    breaker_clear(&client->breaker);
    live_read_cache_clear(&client->live_reads);
}
