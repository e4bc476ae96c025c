/* Keeps the registry equal to a seed's shoots, with each one's mode, token, CA and watch of its Nodes. Every replica
 * runs it, since each answers reviews. Only the leader watches Nodes, and a replica that is about to lead. */
#pragma once

#include "server/shoots/connection.h"

/* The caches of what is named after Gardener's objects or ours. The rest is discovery's own. */
typedef struct {
    Store *clusters, *namespaces, *deployments, *leases, *access, *objects, *resources;

    Registry *registry;
    Watcher *watcher;
    const Options *options;
    DiscoveryListener listener;
    _Atomic gint64 begun_at; /* when the registry first had all shoots; monotonic, and G_MAXINT64 until then */
    Lock lock;               /* guards the rest, and puts the changes of a Shoot in order */
    GHashTable *connections; /* by namespace */
    bool watches_nodes, is_stopped;
} Discovery;

Discovery *discovery_new(Registry *registry, Watcher *watcher, const Options *options,
                         const DiscoveryListener *listener);
void discovery_stop(Discovery *discovery); /* ends the requests to shoots */
void discovery_free(Discovery *discovery); /* after watcher_stop */

/* Call it about once a second, and when a term begins. */
void discovery_tick(Discovery *discovery, bool watches_nodes);

/* Until then no namespace is served, and none is known not to be. */
bool discovery_is_ready(const Discovery *discovery);
bool discovery_has_begun(const Discovery *discovery); /* a moment later, when the registry has them all */

/* From the caches, but for a `cluster` that has been read live. That may point to NULL. */
ShootStatus discovery_status(const Discovery *discovery, const char *namespace, const GardenerCluster *const *cluster);
