#include "server/controllers/loop.h"

#include "server/kube/client.h"
#include "server/kube/queue.h"
#include "server/log.h"
#include "server/metrics.h"

#include <string.h>

/* A key in the queue is the controller's id followed by "namespace/name". */
struct Loop {
    GPtrArray *controllers;
    gint64 resync_period;
    pthread_t workers[LOOP_WORKERS];
    _Atomic gint64 leads_until; /* written under the lock */

    Lock lock; /* guards the rest */
    pthread_cond_t changed;
    Queue *queue;
    gint64 resync_at;
    bool stopped;
};

Loop *loop_new(gint64 resync_period) {
    Loop *loop = g_new0(Loop, 1);
    loop->resync_period = resync_period;
    loop->controllers = g_ptr_array_new();
    loop->queue = queue_new();
    loop->resync_at = g_get_monotonic_time() + loop->resync_period;
    return loop;
}

void loop_free(Loop *loop) {
    queue_free(loop->queue);
    g_ptr_array_unref(loop->controllers);
    g_free(loop);
}

void loop_add(Loop *loop, Controller *controller) {
    controller->loop = loop;
    controller->id = (char)('a' + loop->controllers->len);
    g_ptr_array_add(loop->controllers, controller);
    metrics_add(METRIC_RECONCILES, LABELS(controller->name, "done"), 0);
    metrics_add(METRIC_RECONCILES, LABELS(controller->name, "failed"), 0);
    metrics_add(METRIC_RETRIES, LABELS(controller->name), 0);
}

const _Atomic gint64 *loop_fence(const Loop *loop) { return &loop->leads_until; }

bool loop_leads(const Loop *loop) { return g_get_monotonic_time() < loop->leads_until; }

void work_again_in(Work *work, gint64 delay) {
    delay = MAX(delay, MILLISECOND);
    work->again_in = work->again_in ? MIN(work->again_in, delay) : delay;
}

static bool add_key(Loop *loop, const char *key, const Job *job) {
    HOLD(&loop->lock);
    if (!loop_leads(loop))
        return false; /* a new term enqueues everything */
    if (job->delay)
        queue_add_at(loop->queue, key, job->place, g_get_monotonic_time() + job->delay);
    else
        queue_add(loop->queue, key, job->place);
    pthread_cond_signal(&loop->changed);
    return true;
}

static bool serves(const Controller *controller, const char *namespace) {
    return !controller->serves || !*namespace || controller->serves(controller->data, namespace);
}

void loop_hasten(Loop *loop, const char *namespace) {
    g_autofree char *prefix = g_strconcat(namespace, "/", NULL);
    HOLD(&loop->lock);
    queue_hasten(loop->queue, prefix);
    pthread_cond_signal(&loop->changed);
}

void loop_enqueue_job(const Controller *controller, const Job *job, const char *reason) {
    if (!serves(controller, job->place.shoot))
        return;
    g_autofree char *key = g_strconcat((const char[]){controller->id, '\0'}, job->place.shoot, "/", job->name, NULL);
    if (!add_key(controller->loop, key, job))
        return;
    metrics_add(METRIC_ENQUEUES, LABELS(controller->name, reason), 1);
    g_autofree char *subject = log_enabled(LOG_DEBUG) ? g_strconcat(controller->name, "/", key + 1, NULL) : NULL;
    log_line(LOG_DEBUG, subject, "Enqueued", "%s", reason);
}

void loop_enqueue(const Controller *controller, const char *namespace, const char *name, const char *reason) {
    loop_enqueue_job(controller, &(Job){.name = name, .place = {controller->lane, namespace, controller->name}},
                     reason);
}

void loop_enqueue_each(const Controller *controller, GPtrArray *views, const char *reason) {
    for (guint i = 0; i < views->len; i++) {
        const Object *view = views->pdata[i];
        loop_enqueue(controller, view->namespace, view->name, reason);
    }
    g_ptr_array_unref(views);
}

static void enqueue_everything(Loop *loop, const char *reason) {
    for (guint i = 0; i < loop->controllers->len; i++) {
        const Controller *controller = loop->controllers->pdata[i];
        if (controller->enqueue_all)
            controller->enqueue_all(controller->data, reason);
    }
}

/* Returns whether a term begins. */
static bool extend_term(Loop *loop, gint64 until) {
    HOLD(&loop->lock);
    if (loop->stopped)
        return false;
    bool led = loop_leads(loop);
    loop->leads_until = until;
    return !led && loop_leads(loop);
}

void loop_lead_until(Loop *loop, gint64 until) {
    if (!extend_term(loop, until))
        return;
    for (guint i = 0; i < loop->controllers->len; i++) {
        const Controller *controller = loop->controllers->pdata[i];
        if (controller->begin_term)
            controller->begin_term(controller->data);
    }
    enqueue_everything(loop, "start");
}

/* Waits for a key, or for the resync, which is `key` NULL. False when the loop has stopped. */
static bool await_work(Loop *loop, const char **key, Lane *lane) {
    HOLD(&loop->lock);
    while (!loop->stopped) {
        gint64 now = g_get_monotonic_time();
        bool resync = now >= loop->resync_at;
        if (resync)
            loop->resync_at = now + loop->resync_period;
        *key = resync ? NULL : queue_take(loop->queue, now, lane);
        gint64 timer = queue_next_timer(loop->queue);
        if (*key || resync) {
            if (timer || queue_depth(loop->queue))
                pthread_cond_signal(&loop->changed); /* another worker takes over the waiting */
            return true;
        }
        condition_wait(&loop->changed, &loop->lock, timer ? MIN(timer, loop->resync_at) : loop->resync_at);
    }
    return false;
}

static void finish(Loop *loop, const char *key, WorkResult result, gint64 again_in) {
    gint64 now = g_get_monotonic_time();
    HOLD(&loop->lock);
    queue_finish(loop->queue, key, result, again_in ? now + again_in : 0, now);
}

void loop_count_reconcile(const char *controller, const GError *error) {
    metrics_add(METRIC_RECONCILES,
                LABELS(controller, !error                          ? "done"
                                   : kube_error_is_conflict(error) ? "conflict"
                                                                   : "failed"),
                1);
    if (error)
        metrics_add(METRIC_RETRIES, LABELS(controller), 1);
}

static WorkResult reconcile(const Controller *controller, Work *work) {
    g_autoptr(GError) error = NULL;
    bool done = controller->reconcile(controller->data, work, &error);
    loop_count_reconcile(controller->name, error);
    if (done)
        return WORK_DONE;
    bool conflict = kube_error_is_conflict(error);
    g_autofree char *subject = g_strconcat(controller->name, "/", work->namespace, "/", work->name, NULL);
    log_line(conflict || kube_error_is(error, KUBE_ERROR_STOPPED) ? LOG_DEBUG : LOG_ERROR, subject,
             conflict ? "Conflict" : "ReconcileFailed", "%s", error->message);
    return conflict ? WORK_CONFLICT : WORK_FAILED;
}

static void *run_worker(void *data) {
    Loop *loop = data;
    Lane lane = LANE_URGENT;
    for (const char *key; await_work(loop, &key, &lane);) {
        if (!key) {
            enqueue_everything(loop, "resync");
            continue;
        }
        const char *slash = strchr(key, '/');
        g_autofree char *namespace = g_strndup(key + 1, (size_t)(slash - key - 1));
        Work work = {.namespace = namespace, .name = slash + 1};
        kube_client_set_bulk(lane != LANE_URGENT);
        const Controller *controller = loop->controllers->pdata[*key - 'a'];
        WorkResult result =
            loop_leads(loop) && serves(controller, namespace) ? reconcile(controller, &work) : WORK_DONE;
        finish(loop, key, result, work.again_in);
    }
    return NULL;
}

void loop_start(Loop *loop) {
    for (size_t i = 0; i < LOOP_WORKERS; i++)
        loop->workers[i] = thread_start("worker", run_worker, loop);
}

void loop_stop(Loop *loop) {
    HOLD(&loop->lock);
    loop->stopped = true;
    loop->leads_until = 0;
    pthread_cond_broadcast(&loop->changed);
}

void loop_join(Loop *loop) {
    for (size_t i = 0; i < LOOP_WORKERS; i++)
        pthread_join(loop->workers[i], NULL);
}

void loop_update_metrics(Loop *loop) {
    metrics_set(METRIC_LEADER, NO_LABELS, loop_leads(loop));
    HOLD(&loop->lock);
    metrics_set(METRIC_QUEUE_DEPTH, NO_LABELS, (double)queue_depth(loop->queue));
}
