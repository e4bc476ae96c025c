/* Asks the orphans' own decision what would become of a reclaim's Machine. The loop and the commands share this. */
#pragma once

#include "handlers/reclaim/feasibility.h"
#include "server/shoots/client.h"

/* From the caches, which have to be filled. */
Feasibility reclaim_assess_machines(const ShootClient *client, const Record *record);

/* The creation of the record's Machine, or NULL. `lent` may be NULL. */
Write *reclaim_prepare(ShootClient *client, const Record *record, const MachineClass *lent, GError **error);

/* Adds the requests that it has sent to `requests`, which may be NULL. */
bool reclaim_assess_deletion(ShootClient *client, const Write *creation, McmState mcm, Feasibility *feasibility,
                             int *requests, GError **error);
