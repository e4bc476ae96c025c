/* The shoots that an instance serves: one; with --all-namespaces each that has had work of late; or with --seed those
 * that discovery has found. */
#pragma once

#include "server/shoots/shoot.h"

typedef struct {
    const Clusters *clusters;
    const Caches *caches;
    Tickets tickets;
    GoneMachines gone;
    Shoot *only;        /* NULL with --all-namespaces or --seed */
    Lock lock;          /* guards shoots */
    GHashTable *shoots; /* by namespace */
} Registry;

/* Borrows its arguments. */
Registry *registry_new(const Clusters *clusters, const Caches *caches);
void registry_free(Registry *registry);

/* These return references. */
Shoot *registry_get(Registry *registry, const char *namespace);  /* makes it if need be */
Shoot *registry_find(Registry *registry, const char *namespace); /* or NULL */
GPtrArray *registry_list(Registry *registry);

guint registry_count(Registry *registry);

/* For discovery. The registry takes a reference of its own. */
void registry_add(Registry *registry, Shoot *shoot);
void registry_remove(Registry *registry, const Shoot *shoot);

/* Frees the shoots that nobody uses and that have nothing to remember. */
void registry_prune(Registry *registry);
