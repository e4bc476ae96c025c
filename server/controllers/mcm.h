/* What the controllers of `--controllers=machine` share: caches, each other, and the table of orphans. */
#pragma once

#include "handlers/admission/admission.h"
#include "server/controllers/actor.h"
#include "server/controllers/orphan_table.h"
#include "server/kube/informer.h"

#define BY_CLASS INDEX_BY(Machine, class_name)
#define BY_NODE INDEX_BY(Machine, node_name)
#define BY_FINGERPRINT INDEX_BY(Machine, class_fingerprint)

/* The sweeps have one key each, and wait a moment so that a burst of changes costs one of them. */
#define SWEEP_DELAY SECOND

typedef struct {
    Actor *actor;
    const Clusters *clusters;
    const Policy *policy;
    Store *machines, *classes, *snapshots, *records;
    Store *nodes;   /* NULL without a target */
    Store *unsaved; /* classes that went before their snapshot was written */
    Controller class, machine, mcm_lease, snapshot_sweep, stand_in_sweep;
    OrphanTable *orphans;
    atomic_int in_target;  /* workers that may be waiting for the target cluster */
    atomic_flag recording; /* held from counting a namespace's releases until the next record is written */
} Mcm;

/* Adds its controllers to the actor's loop, and its informers to `informers`. */
Mcm *mcm_new(Actor *actor, GPtrArray *informers);
void mcm_free(Mcm *mcm);

void mcm_share_knowledge(Mcm *mcm, Knowledge *knowledge);
void mcm_update_metrics(Mcm *mcm);

/* Nothing is decided before both lists are whole: a class that is not listed yet is not missing. */
bool mcm_is_ready(const Mcm *mcm);

void mcm_request_sweep(const Mcm *mcm, const Controller *sweep, const char *reason);

/* A target that hangs must not hold every worker. On false, the work has been put off for a moment. */
bool mcm_enter_target(Mcm *mcm, Work *work);
void mcm_leave_target(Mcm *mcm);

/* The reconcilers, one to a file. `data` is the Mcm. */
bool class_reconcile(void *data, Work *work, GError **error);
bool machine_reconcile(void *data, Work *work, GError **error);
bool orphan_reconcile(Mcm *mcm, const Machine *cached, Work *work, GError **error);
bool mcm_lease_reconcile(void *data, Work *work, GError **error);
bool snapshot_sweep_reconcile(void *data, Work *work, GError **error);
bool stand_in_sweep_reconcile(void *data, Work *work, GError **error);

/* The informers' listeners, in mcm_watches.c. */
void mcm_add_informers(Mcm *mcm, GPtrArray *informers);
