/* The lists that stand in for an instance's caches. For --watch, informers keep them current. */
#pragma once

#include "server/kube/api.h"

typedef struct Sources Sources;

Sources *sources_new(bool watch);
void sources_free(Sources *sources); /* after the clients have been stopped */

/* Lists these side by side, so that sources_get has them at once. */
void sources_fetch(Sources *sources, KubeClient *client, const Query *queries, size_t count);

/* One store for each cluster, kind and namespace, which lives as long as `sources`. NULL when it cannot be listed. */
Store *sources_get(Sources *sources, KubeClient *client, const Query *query, GError **error);
