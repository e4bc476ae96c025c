/* The shoots that an instance serves: one, or with --all-namespaces each that has had work of late. */
#pragma once

#include "server/shoots/shoot.h"

typedef struct {
    const Clusters *clusters;
    const Caches *caches;
    Tickets tickets;
    Shoot *only;        /* NULL with --all-namespaces */
    Lock lock;          /* guards shoots */
    GHashTable *shoots; /* by namespace */
} Registry;

/* Borrows its arguments. */
Registry *registry_new(const Clusters *clusters, const Caches *caches);
void registry_free(Registry *registry);

/* These return references. */
Shoot *registry_get(Registry *registry, const char *namespace); /* makes it if need be */
GPtrArray *registry_list(Registry *registry);

/* Frees the shoots that nobody uses and that have nothing to remember. */
void registry_prune(Registry *registry);
