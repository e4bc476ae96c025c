/* All that belongs to one MCM. Node names repeat across shoots, so a target is reached only through its Shoot. */
#pragma once

#include "handlers/reconcile/standing.h"
#include "server/caches.h"
#include "server/clusters.h"
#include "server/kube/informer.h"
#include "server/probe.h"
#include "server/shoots/breaker.h"
#include "server/shoots/deletions.h"
#include "server/shoots/given_up_nodes.h"
#include "server/shoots/gone_machines.h"
#include "server/shoots/interlock.h"
#include "server/shoots/ledger.h"
#include "server/shoots/readings.h"
#include "server/shoots/tickets.h"

#define NODE_INDEXES                                                                                                   \
    { INDEX_BY(Node, vm), INDEX_BY(Node, machine_name) }

/* Reference-counted. Its parts have their own locks, and the rest is fixed before a worker sees it. */
typedef struct {
    atomic_int references;
    char *namespace;
    Policy policy; /* its mode, and where its snapshots and records are */
    KubeClient *control;
    const Caches *caches;
    Tickets *tickets;

    KubeClient *target; /* NULL for none */
    Store *nodes;       /* with NODE_INDEXES; NULL when nobody fills it */
    Breaker breaker;

    /* In a seed these follow Gardener, and the Shoot owns its target and its Nodes. */
    KubeConfig *own_config;
    _Atomic ShootState state;
    atomic_bool is_migrating, is_lowered; /* as in Standing */
    InformerHealth watch;
    _Atomic gint64 token_refused_at; /* by the wall clock */
    RateLimit node_changes;          /* of those that enqueue a Machine; its informer's alone */

    _Atomic Reach reach[WEBHOOK_COUNT]; /* as last probed in this term */
    atomic_bool is_refused;             /* the last probe of a Node, for want of a right */
    char *probe_fault;                  /* the prober's alone */

    Readings readings;
    Interlock interlock;
    Deletions deletions;
    Ledger ledger;
    GivenUpNodes given_up_nodes;
    _Atomic gint64 stand_in_changed_at; /* by the wall clock */
    atomic_bool may_have_placeholders;  /* so its sweep has to list Secrets */
} Shoot;

/* Borrows all but `namespace`. */
Shoot *shoot_new(const char *namespace, const Clusters *clusters, const Caches *caches, Tickets *tickets);
Shoot *shoot_ref(Shoot *shoot);
void shoot_unref(Shoot *shoot);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Shoot, shoot_unref)

/* Drops what it remembers, since another replica may have led meanwhile. */
void shoot_forget(Shoot *shoot);
void shoot_forget_probes(Shoot *shoot);

/* The cached Node whose providerID, or else whose machine-name label, is this Machine's. A reference, or NULL. */
Node *shoot_find_node(Store *nodes, const char *provider_id, const char *machine);
