/* Fills the caches, and tells the controllers of each change. */
#pragma once

#include "server/controllers/loop.h"
#include "server/kube/watcher.h"

/* Of the watches that the loop can do without. In a seed, each shoot has its own of Nodes. */
typedef struct {
    InformerHealth nodes, sets, deployments;
} WatchHealth;

void informers_add(Loop *loop, Watcher *watcher, Caches *caches, WatchHealth *health);
