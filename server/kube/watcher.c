#include "server/kube/watcher.h"

#include "server/kube/multi.h"

#include <malloc.h>

/* Limits on the shoots' watches that are starting. One that takes longer than a moment no longer counts as working, so
 * that it does not hold up those whose servers answer. */
#define MAX_WORKING 4
#define MOMENT SECOND
#define MAX_STARTING 48
#define MAX_STARTING_AFTER_FAILURE 16

typedef enum { WAITING, OPENING, STREAMING } Stage;

struct Watch {
    Watcher *watcher;
    Informer *informer; /* the opener's while it is opening */
    bool is_one_of_many;
    atomic_bool is_on, is_hurried, is_retired;
    atomic_bool is_open; /* the opener has set `stream` */
    KubeStream *stream;

    /* Only the watcher's thread touches these. */
    Stage stage;
    gint64 due_at, begun_at;
    bool is_renewal; /* the last watch was healthy, so the next needs no list */
    pthread_t opener;
};

struct Watcher {
    Multi *multi;
    GPtrArray *watches; /* only the watcher's thread changes these two */
    gint64 checked_at;  /* the streams, for silence */
    pthread_t thread;
    atomic_bool is_stopped;
    Lock lock; /* guards arrivals, and watches against other threads' reads */
    GPtrArray *arrivals;
};

static void watch_free(void *data) {
    Watch *watch = data;
    informer_free(watch->informer);
    g_free(watch);
}

Watcher *watcher_new(void) {
    return NEW(Watcher, .multi = multi_new(), .watches = g_ptr_array_new_with_free_func(watch_free),
               .arrivals = g_ptr_array_new());
}

static void take_in_arrivals(Watcher *watcher) {
    HOLD(&watcher->lock);
    g_ptr_array_extend(watcher->watches, watcher->arrivals, NULL, NULL);
    g_ptr_array_set_size(watcher->arrivals, 0);
}

void watcher_free(Watcher *watcher) {
    take_in_arrivals(watcher);
    g_ptr_array_unref(watcher->watches);
    g_ptr_array_unref(watcher->arrivals);
    multi_free(watcher->multi);
    g_free(watcher);
}

static Watch *add(Watcher *watcher, const InformerSpec *spec, bool is_one_of_many) {
    Watch *watch = NEW(Watch, .watcher = watcher, .informer = informer_new(spec), .is_one_of_many = is_one_of_many,
                       .is_on = !is_one_of_many);
    HOLD(&watcher->lock);
    g_ptr_array_add(watcher->arrivals, watch);
    multi_wake(watcher->multi);
    return watch;
}

Store *watcher_add(Watcher *watcher, const InformerSpec *spec) {
    return informer_store(add(watcher, spec, false)->informer);
}

Store *watcher_follow(Watcher *watcher, const char *name, KubeClient *client, const Query *query,
                      StoreListener *listener, void *data) {
    return watcher_add(watcher, &(InformerSpec){name, client, *query, .on_change = listener, .data = data});
}

Watch *watcher_add_one_of_many(Watcher *watcher, const InformerSpec *spec) { return add(watcher, spec, true); }

void watch_switch(Watch *watch, bool on) {
    watch->is_hurried = on;
    watch->is_on = on;
    multi_wake(watch->watcher->multi);
}

void watch_retire(Watch *watch) {
    Multi *multi = watch->watcher->multi;
    watch->is_on = false;
    watch->is_retired = true;
    multi_wake(multi);
}

static void *open_stream(void *data) {
    Watch *watch = data;
    watch->stream = informer_open(watch->informer);
    watch->is_open = true;
    multi_wake(watch->watcher->multi);
    return NULL;
}

static KubeStream *take_stream(Watch *watch) {
    if (watch->stage == STREAMING)
        multi_remove(watch->watcher->multi, watch->stream->handle);
    watch->stage = WAITING;
    return g_steal_pointer(&watch->stream);
}

static void conclude(Watch *watch, CURLcode result) {
    gint64 pause = informer_close(watch->informer, take_stream(watch), result);
    watch->is_renewal = !pause;
    watch->due_at = g_get_monotonic_time() + pause;
}

static void join_opener(Watch *watch) {
    pthread_join(watch->opener, NULL);
    watch->is_open = false;
    watch->stage = WAITING;
}

static void move_on(Watch *watch, bool checks_streams) {
    if (watch->stage == OPENING && !watch->is_open)
        return;
    bool has_opened = watch->stage == OPENING;
    if (has_opened)
        join_opener(watch);
    if (!watch->is_on) {
        informer_reset(watch->informer, take_stream(watch));
        watch->is_renewal = false;
    } else if (has_opened && watch->stream) {
        multi_add(watch->watcher->multi, watch->stream->handle, watch);
        watch->stage = STREAMING;
    } else if (has_opened ||
               (checks_streams && watch->stage == STREAMING && !transfer_may_go_on(watch->stream->transfer))) {
        conclude(watch, CURLE_ABORTED_BY_CALLBACK);
    }
    if (atomic_exchange(&watch->is_hurried, false))
        watch->due_at = MIN(watch->due_at, g_get_monotonic_time());
}

static int by_due_time(const void *a, const void *b) {
    const Watch *left = *(const Watch *const *)a, *right = *(const Watch *const *)b;
    return (left->due_at > right->due_at) - (left->due_at < right->due_at);
}

typedef struct {
    int starting, working, renewing;
} Load;

static void count(Load *load, const Watch *watch, gint64 now) {
    bool is_starting =
        watch->stage == OPENING || (watch->stage == STREAMING && !informer_was_answered(watch->informer));
    load->starting += watch->is_one_of_many && is_starting;
    bool is_working = watch->is_one_of_many && is_starting && now - watch->begun_at < MOMENT;
    load->working += is_working && !watch->is_renewal;
    load->renewing += is_working && watch->is_renewal;
}

static bool has_room(const Load *load, const Watch *watch) {
    if (!watch->is_one_of_many)
        return true;
    if (watch->is_renewal) /* it does not wait for others' lists. But all can be due at once, after an outage */
        return load->renewing < MAX_WORKING;
    if (informer_is_failing(watch->informer))
        return load->working < MAX_WORKING / 2 && load->starting < MAX_STARTING_AFTER_FAILURE;
    return load->working < MAX_WORKING && load->starting < MAX_STARTING;
}

/* Returns when to come back. Nothing tells when a watch has been answered, so a queue is looked at often. */
static gint64 open_those_due(Watcher *watcher, gint64 now) {
    g_autoptr(GPtrArray) due = g_ptr_array_new();
    gint64 next = now + SECOND;
    Load load = {0};
    EACH (Watch, watch, watcher->watches) {
        count(&load, watch, now);
        if (watch->stage == WAITING && watch->is_on && watch->due_at <= now)
            g_ptr_array_add(due, watch);
        else if (watch->stage == WAITING && watch->is_on)
            next = MIN(next, watch->due_at);
    }
    g_ptr_array_sort(due, by_due_time);
    EACH (Watch, watch, due) {
        if (!has_room(&load, watch)) {
            next = MIN(next, now + (informer_is_failing(watch->informer) ? 250 : 20) * MILLISECOND);
            continue;
        }
        if (!thread_try_start(&watch->opener, "list", open_stream, watch))
            return MIN(next, now + 250 * MILLISECOND);
        watch->stage = OPENING;
        watch->begun_at = now;
        count(&load, watch, now);
    }
    return next;
}

static Watch *take_out(Watcher *watcher, guint index) {
    HOLD(&watcher->lock);
    return g_ptr_array_steal_index_fast(watcher->watches, index);
}

void watcher_report(Watcher *watcher, cJSON *report) {
    HOLD(&watcher->lock);
    EACH (Watch, watch, watcher->watches)
        informer_report(watch->informer, report);
}

static gint64 tick(Watcher *watcher) {
    take_in_arrivals(watcher);
    gint64 now = g_get_monotonic_time();
    bool checks_streams = now >= watcher->checked_at + SECOND;
    if (checks_streams)
        watcher->checked_at = now;
    guint before = watcher->watches->len;
    for (guint i = before; i-- > 0;) {
        Watch *watch = watcher->watches->pdata[i];
        bool is_retired = watch->is_retired;
        move_on(watch, checks_streams);
        if (is_retired && watch->stage == WAITING)
            watch_free(take_out(watcher, i));
    }
    if (watcher->watches->len < before)
        malloc_trim(0); /* their caches and connections lay in the middle of the heap */
    return open_those_due(watcher, g_get_monotonic_time());
}

static void *run(void *data) {
    Watcher *watcher = data;
    for (gint64 tick_at = 0; !watcher->is_stopped;) {
        bool has_changed = multi_run(watcher->multi, tick_at);
        CURLcode result;
        for (Watch *done; (done = multi_next_done(watcher->multi, &result)); has_changed = true)
            conclude(done, result);
        if (has_changed || g_get_monotonic_time() >= tick_at)
            tick_at = tick(watcher);
    }
    EACH (Watch, watch, watcher->watches) {
        if (watch->stage == OPENING)
            join_opener(watch);
        informer_reset(watch->informer, take_stream(watch));
    }
    return NULL;
}

void watcher_start(Watcher *watcher) { watcher->thread = thread_start("watcher", run, watcher); }

void watcher_stop(Watcher *watcher) {
    watcher->is_stopped = true;
    multi_wake(watcher->multi);
    pthread_join(watcher->thread, NULL);
}
