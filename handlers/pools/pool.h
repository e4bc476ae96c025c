/* A pool is a MachineDeployment with its MachineSets, or a MachineSet that has no owner.
 *
 * Its Machines are counted here and not taken from its status, which stands still when MCM's manager does. */
#pragma once

#include "handlers/diagnosis/summary.h"
#include "handlers/objects/machine_group.h"

/* It borrows its objects. */
typedef struct {
    const MachineGroup *group;
    GPtrArray *sets;    /* of MachineGroup; a set without an owner has itself */
    GPtrArray *members; /* of Examined */
    gint64 desired;
    gint64 live, deleting;    /* its Machines are one or the other */
    gint64 ready, up_to_date; /* of the live ones */
    Finding finding;
} Pool;

/* Of Pool, by name. `groups` are the deployments and sets of one namespace, and `examined` all of its Machines. */
GPtrArray *pools_assemble(GPtrArray *groups, GPtrArray *examined);
void pool_free(void *pool);

static inline bool pool_is_short(const Pool *pool) { return pool->ready < pool->desired; }
bool pool_is_outdated(const Pool *pool);
bool pool_lacks_machines(const Pool *pool); /* either of those */
bool pool_is_unseen(const Pool *pool);      /* MCM has not acted on its latest spec */

/* At strength, up to date, and with nothing left for MCM to do. */
bool pool_is_settled(const Pool *pool);

bool pool_member_is_ready(const Examined *member);

/* The set of the highest revision, or NULL. */
const MachineGroup *pool_newest_set(const Pool *pool);

/* The class that a rollout is leaving, or NULL. */
const char *pool_old_class(const Pool *pool);

/* Whether MCM need not be running: the namespace is hibernated, or is only just starting or waking. */
bool pools_can_do_without_mcm(GPtrArray *groups, GPtrArray *machines, gint64 now);
