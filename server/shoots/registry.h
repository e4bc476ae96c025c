/* The shoots that an instance serves: one; with --all-namespaces each that has Machines or work; or with --seed those
 * that discovery has found. */
#pragma once

#include "server/shoots/class_moves.h"
#include "server/shoots/gone_machines.h"
#include "server/shoots/record_key.h"
#include "server/shoots/shoot.h"

typedef struct {
    const Clusters *clusters;
    const Caches *caches;
    Sleeper lease_wanted; /* wakes whoever reads MCM's Leases */
    GoneMachines gone;
    ClassMoves class_moves;
    RecordKey record_key;
    MemoryBudget budget; /* of a seed's shoots */
    Shoot *only;         /* NULL with --all-namespaces or --seed */
    Lock lock;           /* guards shoots */
    GHashTable *shoots;  /* by namespace */
} Registry;

/* Borrows its arguments. */
Registry *registry_new(const Clusters *clusters, const Caches *caches);
void registry_free(Registry *registry);

/* A state namespace may hold what belongs to another instance, and a seed has namespaces that are not ours. */
bool registry_serves(Registry *registry, const char *namespace);

/* These return references. */
Shoot *registry_get(Registry *registry, const char *namespace);  /* makes it; in a seed, one that is off */
Shoot *registry_find(Registry *registry, const char *namespace); /* or NULL */

GPtrArray *registry_list(Registry *registry, const char *namespace); /* as registry_get, or with "" all */

void registry_for_each(Registry *registry, void (*visit)(Shoot *shoot));
guint registry_count(Registry *registry);

/* For discovery. The registry takes a reference of its own. */
void registry_add(Registry *registry, Shoot *shoot);
void registry_remove(Registry *registry, const Shoot *shoot);

/* Frees the shoots that nobody uses and that have nothing to remember. */
void registry_prune(Registry *registry);
