/* The workers that run all controllers from one queue while this replica leads, and what the controllers share. */
#pragma once

#include "handlers/objects/machine_group.h"
#include "server/base/thread_pool.h"
#include "server/controllers/reporter.h"
#include "server/kube/queue.h"
#include "server/shoots/registry.h"

#define RESYNC_PERIOD (10 * MINUTE)
#define MAX_CONTROLLERS 24

typedef struct Loop Loop;
typedef struct Controller Controller;

/* One key, as a controller gets it. */
typedef struct {
    Loop *loop;
    const Controller *controller;
    const char *namespace, *name;
    Shoot *shoot; /* NULL for a key without a namespace. In a seed, it is off if the namespace is not served */
    ShootClient *client;
    gint64 again_in; /* a timer that the controller asks for; 0 for none */
} Work;

/* Each function is optional. */
struct Controller {
    const char *name;
    Lane lane; /* unless a Job says otherwise */

    /* It runs only in the namespaces that we serve, and not before Machines and classes have been listed. */
    bool serves_shoots;
    bool runs_on_followers; /* and its writes have no fence */
    bool (*reconcile)(Work *work, GError **error);

    /* Enqueues all that it covers. The namespace is "" for all, unless it serves shoots and one has changed its mode.
     */
    void (*enqueue_all)(Loop *loop, const char *namespace, const char *reason);
    void (*begin_term)(Loop *loop);     /* forgets what it remembers, since another replica may have led meanwhile */
    void (*update_metrics)(Loop *loop); /* for a scrape, so it only reads */

    /* Every replica calls these, after a cache has changed. `old` or `now` is NULL for an arrival or a loss. */
    void (*on_machine)(Loop *loop, const Machine *old, const Machine *now);
    void (*on_class)(Loop *loop, const MachineClass *old, const MachineClass *now);
    void (*on_group)(Loop *loop, const MachineGroup *old, const MachineGroup *now);
    void (*on_snapshot)(Loop *loop, const Snapshot *old, const Snapshot *now);
    void (*on_history)(Loop *loop, const History *old, const History *now);
    void (*on_record)(Loop *loop, const Record *old, const Record *now);
    void (*on_node)(Loop *loop, Shoot *shoot, const Node *old, const Node *now);
    void (*on_machine_deleted)(Loop *loop, const Machine *last); /* before on_machine, if the watch told of the loss */
    void (*on_listed)(Loop *loop, Kind kind);                    /* after a cache's first list */

    /* The leader calls this after a step. `about` is a whole view if it is a Machine or a record. */
    void (*on_action)(Loop *loop, const Object *about, Reason reason, const char *message);
};

struct Loop {
    const Policy *policy;
    KubeClient *control;
    const Caches *caches;
    Registry *registry;
    Reporter reporter;
    const Controller *machines; /* the one that reconciles them */
    gint64 started_at;          /* monotonic */
    _Atomic gint64 leads_until; /* monotonic; written under the lock. It is the fence of the leader's writes */

    /* The rest is loop.c's own. */
    const Controller *controllers[MAX_CONTROLLERS + 1]; /* ends with NULL */
    void *states[MAX_CONTROLLERS];
    gint64 resync_period;
    Lock lock; /* guards the rest */
    ThreadPool workers;
    guint idle_workers;
    pthread_cond_t changed;
    Queue *queue;
    gint64 resync_at, begun, finished; /* the last two count reconciles */
    bool stopped;
};

/* Calls that function of each controller that has it, in the order in which they were added. */
#define LOOP_CALL(loop, function, ...)                                                                                 \
    for (const Controller **each = (loop)->controllers; *each; each++)                                                 \
        if ((*each)->function)                                                                                         \
    (*each)->function(loop, ##__VA_ARGS__)

Loop *loop_new(Registry *registry, gint64 resync_period);
void loop_add(Loop *loop, const Controller *controller, void *state); /* before loop_start; `state` may be NULL */
void *loop_state(const Loop *loop, const Controller *controller);
void loop_start(Loop *loop);
void loop_stop(Loop *loop); /* no write starts after this; a worker may still be reading */
void loop_join(Loop *loop);
void loop_free(Loop *loop);

void loop_lead_until(Loop *loop, gint64 until);
bool loop_leads(const Loop *loop);

typedef struct {
    const char *name;
    BucketKey bucket; /* its shoot is the namespace */
    gint64 delay;
} Job;

void loop_enqueue_job(Loop *loop, const Controller *controller, const Job *job, const char *reason);
void loop_enqueue(Loop *loop, const Controller *controller, const char *namespace, const char *name,
                  const char *reason);
void loop_enqueue_after(Loop *loop, const Controller *controller, const char *namespace, const char *name, gint64 delay,
                        const char *reason);
void loop_enqueue_each(Loop *loop, const Controller *controller, GPtrArray *views,
                       const char *reason); /* takes `views` */

/* For the controllers that serve shoots. "" is all namespaces. */
void loop_enqueue_shoots(Loop *loop, const char *namespace, const char *reason);

/* Runs out the timers of a namespace that is no longer served, so that nothing of it is left in the queue. */
void loop_hasten(Loop *loop, const char *namespace);

/* Counts work that is done outside the queue. `error` is NULL after a success. */
void loop_count_reconcile(const char *controller, const GError *error);
void loop_update_metrics(Loop *loop);
void loop_report(Loop *loop, cJSON *report); /* adds what it has to do */
