/* All that belongs to one MCM while `serve` runs. */
#pragma once

#include "handlers/seed/shoot_status.h"
#include "server/config/clusters.h"
#include "server/shoots/client.h"
#include "server/shoots/mcm_liveness.h"

/* Describes what a controller remembers of each shoot. That brings its own lock. */
typedef struct {
    size_t size;
    void (*init)(void *data); /* optional; it gets zeroed memory */
    void (*clear)(void *data);
    bool (*is_empty)(void *data);
} ShootDataType;

/* Reference-counted. */
typedef struct {
    gatomicrefcount references;
    char *namespace;
    ShootClient client;
    McmLiveness mcm, manager;         /* the half that runs Machines, and the one that runs pools */
    const InformerHealth *node_watch; /* in a seed, its client's */
    _Atomic Mode mode;                /* MODE_OFF once the shoot has gone, so that what is under way comes to nothing */

    /* In a seed these follow Gardener, and the Shoot owns its client's target and Nodes. */
    KubeConfig *own_config;
    _Atomic ShootState state;
    atomic_bool is_migrating, is_lowered; /* as in ShootStatus */
    _Atomic gint64 token_refused_at;      /* by steady_time_now() */
    RateLimit node_changes;               /* of those that enqueue a Machine; its informer's alone */

    Lock lock;        /* guards data */
    GHashTable *data; /* by ShootDataType */
} Shoot;

/* Borrows all but `namespace`. `poller` is as in McmLiveness. */
Shoot *shoot_new(const char *namespace, const Clusters *clusters, const Caches *caches, Sleeper *poller);
Shoot *shoot_ref(Shoot *shoot);
void shoot_unref(Shoot *shoot);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Shoot, shoot_unref)

static inline bool shoot_observes(const Shoot *shoot) { return shoot->mode != MODE_ENFORCE; }

/* It is made on first use, and lasts as long as the Shoot. */
void *shoot_data(Shoot *shoot, const ShootDataType *type);

/* Whether only the caller holds it, and it has no Machine and nothing to remember. */
bool shoot_is_unused(Shoot *shoot);
