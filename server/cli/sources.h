/* The lists that stand in for an instance's caches. For --watch, informers keep them current. */
#pragma once

#include "server/kube/api.h"

typedef struct Sources Sources;

Sources *sources_new(bool watch);
void sources_free(Sources *sources); /* after the clients have been stopped */

/* One store for each kind and namespace, which lives as long as `sources`. NULL when it cannot be listed. */
Store *sources_get(Sources *sources, KubeClient *client, const Query *query, GError **error);
