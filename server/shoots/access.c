#include "server/shoots/access.h"

bool shoot_is_in_target(Kind kind) { return kind == KIND_NODE || kind == KIND_POD; }

static Store *cache_for(const Shoot *shoot, const Query *query) {
    const Caches *caches = shoot->caches;
    switch (query->kind) {
    case KIND_MACHINE: return caches->machines;
    case KIND_MACHINE_CLASS: return caches->classes;
    case KIND_SNAPSHOT: return caches->snapshots;
    case KIND_HISTORY: return caches->histories;
    case KIND_RECORD:
        return g_str_equal(query->namespace, shoot->policy.record_namespace) ? caches->records : caches->old_records;
    case KIND_NODE: return shoot->nodes;
    default: return NULL;
    }
}

static Object *cached_view(const Shoot *shoot, const Query *query) {
    Store *cache = cache_for(shoot, query);
    return cache ? store_get(cache, query->namespace ? query->namespace : "", query->name) : NULL;
}

/* The client for a request that is about to be sent, or NULL. end_request must follow. */
static KubeClient *begin_request(Shoot *shoot, Kind kind, GError **error) {
    if (!shoot_is_in_target(kind))
        return shoot->control;
    if (shoot->watch.contact == CONTACT_LOST) { /* its informer is trying, so no worker has to wait */
        g_set_error(error, KUBE_ERROR, KUBE_ERROR_TRANSPORT, "no answer from %s", shoot->target->config->server);
        return NULL;
    }
    return breaker_admit(&shoot->breaker, g_get_monotonic_time(), error) ? shoot->target : NULL;
}

/* Takes `failure`, which may be NULL, and returns whether it is. */
static bool end_request(Shoot *shoot, Kind kind, GError *failure, GError **error) {
    if (shoot_is_in_target(kind))
        breaker_report(&shoot->breaker, failure, g_get_monotonic_time());
    if (failure)
        g_propagate_error(error, failure);
    return !failure;
}

static Query with_timeout(const Query *query) {
    Query timed = *query;
    if (shoot_is_in_target(query->kind))
        timed.timeout = TARGET_TIMEOUT;
    return timed;
}

static Reading begin_reading(const Shoot *shoot, const Query *query) {
    return (Reading){.cached = cached_view(shoot, query), .asked_at = g_get_monotonic_time()};
}

static void keep_reading(Shoot *shoot, const Query *query, Reading *reading, const Object *view) {
    reading->views = g_ptr_array_new_with_free_func(object_unref);
    if (view)
        g_ptr_array_add(reading->views, object_ref(view));
    readings_put(&shoot->readings, query, reading);
}

bool shoot_read(Shoot *shoot, const Query *query, void *view, GError **error) {
    *(void **)view = NULL;
    KubeClient *client = begin_request(shoot, query->kind, error);
    if (!client)
        return false;
    g_auto(Reading) reading = begin_reading(shoot, query);
    Query timed = with_timeout(query);
    GError *failure = NULL;
    if (kube_get(client, &timed, view, &failure))
        keep_reading(shoot, query, &reading, *(void **)view);
    return end_request(shoot, query->kind, failure, error);
}

/* A cache's views have less than another parser gives, but they tell when its reading is out of date. */
static bool resolve(const Query *query, const Reading *reading, const Object *cached, const Object **known) {
    return (!query->parse || cached == reading->cached) && reading_resolve(reading, cached, known);
}

bool shoot_get(Shoot *shoot, const Query *query, Look *look, void *view, GError **error) {
    bool is_filled = store_is_filled(cache_for(shoot, query));
    g_autoptr(Object) cached = cached_view(shoot, query);
    bool cache_will_do = !look->live && is_filled && (!query->parse || !cached);
    g_auto(Reading) reading = {0};
    const Object *known = NULL;
    if (readings_get(&shoot->readings, query, look->not_before, &reading) && resolve(query, &reading, cached, &known)) {
        look->asked_at = reading.asked_at;
        *(void **)view = object_ref(known);
        return true;
    }
    if (cache_will_do) {
        *(void **)view = g_steal_pointer(&cached);
        return true;
    }
    look->requested = true;
    look->asked_at = g_get_monotonic_time();
    return shoot_read(shoot, query, view, error);
}

void *shoot_recall(Shoot *shoot, Kind kind, const char *name) {
    void *view = NULL;
    shoot_get(shoot, QUERY(kind, shoot->namespace, name), &(Look){.not_before = g_get_monotonic_time() - READINGS_KEPT},
              &view, NULL);
    return view;
}

bool shoot_recall_snapshot(Shoot *shoot, const char *fingerprint, Snapshot **snapshot, GError **error) {
    g_autofree char *name = snapshot_name(shoot->namespace, fingerprint);
    return shoot_get(shoot, QUERY(KIND_SNAPSHOT, shoot->policy.state_namespace, name),
                     &(Look){.not_before = g_get_monotonic_time() - READINGS_KEPT}, snapshot, error);
}

GPtrArray *shoot_list(Shoot *shoot, const Query *query, Look *look, GError **error) {
    g_auto(Reading) reading = {0};
    if (readings_get(&shoot->readings, query, look->not_before, &reading))
        return g_steal_pointer(&reading.views);
    KubeClient *client = begin_request(shoot, query->kind, error);
    if (!client)
        return NULL;
    Query timed = with_timeout(query);
    GError *failure = NULL;
    look->requested = true;
    reading.asked_at = g_get_monotonic_time();
    reading.views = kube_list(client, &timed, &failure);
    if (reading.views)
        readings_put(&shoot->readings, query, &reading);
    end_request(shoot, query->kind, failure, error);
    return g_steal_pointer(&reading.views);
}

bool shoot_write(Shoot *shoot, const Write *write, const _Atomic gint64 *fence, GError **error) {
    KubeClient *client = begin_request(shoot, write->kind, error);
    if (!client)
        return false;
    const Query *query = QUERY(write->kind, write->namespace, write->name);
    bool names_what_it_stores = write->verb != WRITE_EVICT;
    g_auto(Reading) reading = begin_reading(shoot, query);
    g_autoptr(Object) stored = NULL;
    GError *failure = NULL;
    bool written = kube_write(client, write, &(WriteOptions){.fence = fence, .result = &stored}, &failure);
    if (written && names_what_it_stores)
        keep_reading(shoot, query, &reading, stored);
    if (kube_error_is_conflict(failure) && names_what_it_stores)
        shoot_read(shoot, query, &stored, NULL);
    return end_request(shoot, write->kind, failure, error);
}
