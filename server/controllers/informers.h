/* Fills the caches, and tells the controllers of each change. */
#pragma once

#include "server/controllers/loop.h"
#include "server/kube/watcher.h"

/* `node_watch` gets the health of the Nodes' watch, unless this is a seed. */
void informers_add(Loop *loop, Watcher *watcher, Caches *caches, InformerHealth *node_watch);
