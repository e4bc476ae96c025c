/* `--controllers=topology`: gives Cluster API's topology-owned objects their finalizers without delay. */
#pragma once

#include "server/controllers/loop.h"
#include "server/kube/watcher.h"

typedef struct Topology Topology;

/* Adds its controllers to the loop, and its informers to `watcher`. Free it with g_free. */
Topology *topology_new(Loop *loop, Watcher *watcher);
