/* Works out the instance's description, which the leader writes on its Lease. */
#pragma once

#include "server/controllers/informers.h"
#include "server/shoots/discovery.h"

/* `discovery` is NULL but in a seed. The caller frees the JSON. */
char *describe_instance(Loop *loop, const Options *options, const Discovery *discovery, const WatchHealth *watches);
