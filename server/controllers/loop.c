#include "server/controllers/loop.h"

#include "server/base/log.h"
#include "server/base/metrics.h"

#include <string.h>

/* A key in the queue is a letter for its controller, followed by "namespace/name". */
#define FIRST_LETTER 'a'

/* Only the lanes limit the workers. So many stay when idle: all that one shoot can use, and one that waits. */
#define KEPT_WORKERS (LANE_COUNT * WORKERS_PER_SHOOT + 1)
#define SLOW_REQUEST (500 * MILLISECOND) /* on average over one reconcile */

Loop *loop_new(Registry *registry, gint64 resync_period) {
    Loop *loop = g_new(Loop, 1);
    gint64 now = g_get_monotonic_time();
    *loop = (Loop){.policy = &registry->clusters->policy,
                   .control = registry->clusters->control,
                   .caches = registry->caches,
                   .registry = registry,
                   .started_at = now,
                   .resync_period = resync_period,
                   .queue = queue_new(),
                   .resync_at = now + resync_period};
    reporter_init(&loop->reporter, &loop->leads_until, loop->policy->namespace);
    return loop;
}

void loop_free(Loop *loop) {
    reporter_clear(&loop->reporter);
    queue_free(loop->queue);
    g_free(loop);
}

static int index_of(const Loop *loop, const Controller *controller) {
    int index = 0;
    while (loop->controllers[index] && loop->controllers[index] != controller)
        index++;
    g_assert(index < MAX_CONTROLLERS);
    return index;
}

void loop_add(Loop *loop, const Controller *controller, void *state) {
    int index = index_of(loop, controller);
    loop->controllers[index] = controller;
    loop->states[index] = state;
    if (!controller->reconcile)
        return;
    metrics_add(METRIC_RECONCILES, LABELS(controller->name, "done"), 0);
    metrics_add(METRIC_RECONCILES, LABELS(controller->name, "failed"), 0);
    metrics_add(METRIC_RETRIES, LABELS(controller->name), 0);
}

void *loop_state(const Loop *loop, const Controller *controller) { return loop->states[index_of(loop, controller)]; }
bool loop_leads(const Loop *loop) { return g_get_monotonic_time() < loop->leads_until; }

/* This and the next are for under the lock. */
static void add_worker(Loop *loop) { loop->idle_workers += thread_pool_grow(&loop->workers); }

/* Makes another worker look at the queue. */
static void call_worker(Loop *loop) {
    bool is_running = loop->workers.run && !loop->stopped;
    if (is_running && !loop->idle_workers)
        add_worker(loop);
    pthread_cond_signal(&loop->changed);
}

static bool is_ours(const Loop *loop, const Controller *controller) {
    return controller->runs_on_followers || loop_leads(loop);
}

static bool add_key(Loop *loop, const Controller *controller, const char *key, const Job *job) {
    HOLD(&loop->lock);
    if (!is_ours(loop, controller))
        return false; /* a new term enqueues everything */
    if (job->delay)
        queue_add_at(loop->queue, key, job->bucket, g_get_monotonic_time() + job->delay);
    else
        queue_add(loop->queue, key, job->bucket);
    call_worker(loop);
    return true;
}

static bool serves(Loop *loop, const Controller *controller, const char *namespace) {
    return !controller->serves_shoots || registry_serves(loop->registry, namespace);
}

static bool can_run(const Loop *loop, const Controller *controller) {
    return !controller->serves_shoots || caches_are_ready(loop->caches);
}

void loop_hasten(Loop *loop, const char *namespace) {
    g_autofree char *prefix = g_strconcat(namespace, "/", NULL);
    HOLD(&loop->lock);
    queue_hasten(loop->queue, prefix);
    pthread_cond_signal(&loop->changed);
}

void loop_enqueue_job(Loop *loop, const Controller *controller, const Job *job, const char *reason) {
    if (!serves(loop, controller, job->bucket.shoot))
        return;
    const char letter[] = {(char)(FIRST_LETTER + index_of(loop, controller)), '\0'};
    g_autofree char *key = g_strconcat(letter, job->bucket.shoot, "/", job->name, NULL);
    if (!add_key(loop, controller, key, job))
        return;
    metrics_add(METRIC_ENQUEUES, LABELS(controller->name, reason), 1);
    g_autofree char *subject = log_enabled(LOG_DEBUG) ? g_strconcat(controller->name, "/", key + 1, NULL) : NULL;
    log_line(LOG_DEBUG, subject, "Enqueued", "%s", reason);
}

void loop_enqueue_after(Loop *loop, const Controller *controller, const char *namespace, const char *name, gint64 delay,
                        const char *reason) {
    loop_enqueue_job(loop, controller, &(Job){name, {controller->lane, namespace, controller->name}, delay}, reason);
}

void loop_enqueue(Loop *loop, const Controller *controller, const char *namespace, const char *name,
                  const char *reason) {
    loop_enqueue_after(loop, controller, namespace, name, 0, reason);
}

void loop_enqueue_each(Loop *loop, const Controller *controller, GPtrArray *views, const char *reason) {
    EACH_OF (const Object, view, views)
        loop_enqueue(loop, controller, view->namespace, view->name, reason);
}

void loop_enqueue_shoots(Loop *loop, const char *namespace, const char *reason) {
    for (const Controller **each = loop->controllers; *each; each++)
        if ((*each)->enqueue_all && (*each)->serves_shoots && can_run(loop, *each))
            (*each)->enqueue_all(loop, namespace, reason);
}

static void enqueue_everything(Loop *loop, const char *reason) {
    registry_prune(loop->registry);
    for (const Controller **each = loop->controllers; *each; each++)
        if ((*each)->enqueue_all && can_run(loop, *each))
            (*each)->enqueue_all(loop, "", reason);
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
    bool ends = !until && loop->leads_until;
    bool begins = extend_term(loop, until);
    if (ends) /* for what is left to a follower */
        enqueue_everything(loop, "resync");
    if (!begins)
        return;
    EACH_OF (Shoot, shoot, registry_list(loop->registry, "")) {
        mcm_liveness_clear(&shoot->mcm);
        mcm_liveness_clear(&shoot->manager);
        live_read_cache_clear(&shoot->client.live_reads);
    }
    LOOP_CALL(loop, begin_term);
    enqueue_everything(loop, "start");
}

/* Under the lock. While the control cluster has asked us to wait, the keys stay in the queue. */
static const char *take_key(Loop *loop, gint64 now, Lane *lane, gint64 *next_at) {
    gint64 paused_until = kube_client_paused_until(loop->control);
    const char *key = now < paused_until ? NULL : queue_take(loop->queue, now, lane);
    gint64 timer = now < paused_until ? paused_until : queue_next_timer(loop->queue);
    *next_at = timer ? MIN(timer, loop->resync_at) : loop->resync_at;
    return key;
}

/* Waits for a key, or for the resync, which is `key` NULL. False when this worker is to end. */
static bool await_work(Loop *loop, const char **key, Lane *lane) {
    HOLD(&loop->lock);
    while (!loop->stopped) {
        gint64 now = g_get_monotonic_time(), next_at = 0;
        bool resync = now >= loop->resync_at;
        if (resync)
            loop->resync_at = now + loop->resync_period;
        *key = resync ? NULL : take_key(loop, now, lane, &next_at);
        loop->begun += *key != NULL;
        if (*key || resync || loop->idle_workers > KEPT_WORKERS) {
            loop->idle_workers--;
            if (!loop->idle_workers || queue_next_timer(loop->queue) || queue_depth(loop->queue))
                call_worker(loop); /* which takes over the waiting */
            return *key || resync;
        }
        condition_wait(&loop->changed, &loop->lock, next_at);
    }
    return false;
}

/* `key` is NULL for the resync. */
static void finish(Loop *loop, const char *key, WorkResult result, gint64 again_in) {
    gint64 now = g_get_monotonic_time();
    HOLD(&loop->lock);
    loop->idle_workers++;
    loop->finished += key != NULL;
    if (key)
        queue_finish(loop->queue, key, result, again_in ? now + again_in : 0, now);
}

typedef struct {
    Loop *loop;
    const char *key;
    gint64 requests, blocked_at, blocked_for;
} ShootWait;

static void on_shoot_wait(void *data, bool begins) {
    ShootWait *wait = data;
    Loop *loop = wait->loop;
    gint64 now = g_get_monotonic_time();
    HOLD(&loop->lock);
    if (begins) {
        wait->blocked_at = now;
        queue_block(loop->queue, wait->key);
    } else {
        wait->blocked_for += now - wait->blocked_at;
        queue_unblock(loop->queue, wait->key, wait->blocked_for > ++wait->requests * SLOW_REQUEST);
    }
    if (queue_depth(loop->queue))
        call_worker(loop);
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

static WorkResult reconcile(Work *work, KubeWorker worker) {
    const Controller *controller = work->controller;
    if (!is_ours(work->loop, controller) || !serves(work->loop, controller, work->namespace) ||
        !can_run(work->loop, controller))
        return WORK_DONE;
    g_autoptr(Shoot) shoot = work->shoot =
        *work->namespace ? registry_get(work->loop->registry, work->namespace) : NULL;
    work->client = shoot ? &shoot->client : NULL;
    g_autoptr(GError) error = NULL;
    worker.target = shoot ? shoot->client.target : NULL;
    kube_client_set_worker(worker);
    bool done = controller->reconcile(work, &error);
    if (worker.target && worker.target->is_one_of_many)
        kube_client_close_idle(shoot->client.target);
    loop_count_reconcile(controller->name, error);
    if (done)
        return WORK_DONE;
    bool conflict = kube_error_is_conflict(error);
    g_autofree char *subject = g_strconcat(controller->name, "/", work->namespace, "/", work->name, NULL);
    bool is_quiet = conflict || kube_error_is(error, KUBE_ERROR_STOPPED) || kube_error_is(error, KUBE_ERROR_PAUSED);
    log_line(is_quiet ? LOG_DEBUG : LOG_ERROR, subject, conflict ? "Conflict" : "ReconcileFailed", "%s",
             error->message);
    return conflict ? WORK_CONFLICT : WORK_FAILED;
}

static void run_worker(void *data) {
    Loop *loop = data;
    Lane lane = LANE_SNAPSHOTS;
    for (const char *key; await_work(loop, &key, &lane);) {
        if (!key) {
            enqueue_everything(loop, "resync");
            finish(loop, NULL, WORK_DONE, 0);
            continue;
        }
        const char *slash = strchr(key, '/');
        g_autofree char *namespace = g_strndup(key + 1, (size_t)(slash - key - 1));
        Work work = {loop, loop->controllers[*key - FIRST_LETTER], namespace, .name = slash + 1};
        ShootWait wait = {loop, .key = key};
        WorkResult result = reconcile(&work, (KubeWorker){.is_bulk = lane >= LANE_WAKES, on_shoot_wait, &wait});
        finish(loop, key, result, work.again_in);
    }
}

void loop_start(Loop *loop) {
    HOLD(&loop->lock);
    loop->workers = (ThreadPool){"worker", run_worker, loop, .lock = &loop->lock};
    for (int i = 0; i < KEPT_WORKERS; i++)
        add_worker(loop);
}

void loop_stop(Loop *loop) {
    HOLD(&loop->lock);
    loop->stopped = true;
    loop->leads_until = 0;
    pthread_cond_broadcast(&loop->changed);
}

void loop_join(Loop *loop) { thread_pool_join(&loop->workers); }

void loop_update_metrics(Loop *loop) {
    LOOP_CALL(loop, update_metrics);
    metrics_set(METRIC_LEADER, NO_LABELS, loop_leads(loop));
    HOLD(&loop->lock);
    metrics_set(METRIC_QUEUE_DEPTH, NO_LABELS, (double)queue_depth(loop->queue));
}

void loop_report(Loop *loop, cJSON *report) {
    EACH_OF (Shoot, shoot, registry_list(loop->registry, ""))
        if (mcm_liveness_is_awaited(&shoot->mcm))
            json_set(report, cJSON_CreateTrue(), "awaitsRenewal");
    HOLD(&loop->lock);
    gint64 timer = queue_next_timer(loop->queue);
    json_set(report, json_new_integer(loop->finished), "reconciles");
    json_set(report, json_new_integer((gint64)queue_depth(loop->queue) + loop->begun - loop->finished), "busy");
    if (timer)
        json_set(report, json_new_integer((timer - g_get_monotonic_time()) / MILLISECOND), "nextTimerMilliseconds");
}
