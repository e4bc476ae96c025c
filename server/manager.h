/* All that talks to the clusters while `serve` runs: informers, controllers, certificates, the election. */
#pragma once

#include "server/webhook/routes.h"

typedef struct Manager Manager;

/* Borrows its arguments, and sends no request yet. `caches` is zeroed, and of use until manager_free. */
Manager *manager_new(Clusters *clusters, Caches *caches, const Options *options, GError **error);
void manager_free(Manager *manager);

/* Returns at once, whether or not the clusters answer. Both of the next two must follow, in order. */
void manager_start(Manager *manager);

/* Stops reconciling and gives up the Lease. The caches stay current, for the reviews still to come. */
void manager_step_down(Manager *manager);
void manager_stop(Manager *manager);

void manager_tick(Manager *manager); /* about once a second */

Routes manager_routes(Manager *manager);
