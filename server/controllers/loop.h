/* The workers that run all controllers from one queue, while this replica leads. */
#pragma once

#include "server/kube/turns.h"
#include "server/sync.h"

/* They mostly wait for an API server. Two lanes that are full leave the third a group's worth. */
#define LOOP_WORKERS (2 * WORKERS_PER_LANE + WORKERS_PER_GROUP)
#define RESYNC_PERIOD (10 * G_TIME_SPAN_MINUTE)

typedef struct Loop Loop;

typedef struct {
    const char *namespace, *name;
    gint64 again_in; /* a timer that the controller asks for; 0 for none */
} Work;

/* Of two requests, the earlier stands. */
void work_again_in(Work *work, gint64 delay);

typedef struct {
    const char *name;
    Lane lane; /* unless a Job says otherwise */
    void *data;
    bool (*reconcile)(void *data, Work *work, GError **error);
    /* Whether it has any business in that namespace. Optional. */
    bool (*serves)(void *data, const char *namespace);
    /* Enqueues all that it covers: when a term begins, and at each resync. Optional. */
    void (*enqueue_all)(void *data, const char *reason);
    /* Forgets what it remembered, since another replica may have led meanwhile. Optional. */
    void (*begin_term)(void *data);
    Loop *loop; /* this and id are set by loop_add */
    char id;
} Controller;

Loop *loop_new(gint64 resync_period);
void loop_add(Loop *loop, Controller *controller); /* before loop_start */
void loop_start(Loop *loop);
void loop_stop(Loop *loop); /* no write starts after this; a worker may still be reading */
void loop_join(Loop *loop);
void loop_free(Loop *loop);

/* The loop works until this monotonic time, and the fence stops any write after it. */
void loop_lead_until(Loop *loop, gint64 until);
const _Atomic gint64 *loop_fence(const Loop *loop);
bool loop_leads(const Loop *loop);

typedef struct {
    const char *name;
    Place place; /* its shoot is the namespace */
    gint64 delay;
} Job;

void loop_enqueue_job(const Controller *controller, const Job *job, const char *reason);
void loop_enqueue(const Controller *controller, const char *namespace, const char *name, const char *reason);
void loop_enqueue_each(const Controller *controller, GPtrArray *views, const char *reason); /* takes `views` */

/* Runs out the timers of a namespace that is no longer served, so that nothing of it is left in the queue. */
void loop_hasten(Loop *loop, const char *namespace);

/* Counts work that is done outside the queue. `error` is NULL after a success. */
void loop_count_reconcile(const char *controller, const GError *error);

void loop_update_metrics(Loop *loop);
