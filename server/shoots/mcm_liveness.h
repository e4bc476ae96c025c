/* Whether MCM is alive, for the loop, the gauge and the commands. The commands judge our own Lease in the same way.
 *
 * It goes by repeated reads of the Lease, on our own monotonic clock. A renewal is only known to lie between two
 * reads, so each bound is taken on the cautious side. A watch would not do, since it replays old renewals.
 *
 * A command takes no step that rests on the answer, so its first read may decide: the API server dates both the last
 * renewal and its answer by one clock. */
#pragma once

#include "handlers/objects/lease.h"
#include "server/kube/api.h"

typedef struct {
    gint64 renew_time;      /* as last read */
    gint64 duration;        /* 0 before the first read */
    gint64 read_at;         /* when the last read was asked for */
    gint64 unchanged_since; /* when the first read of this renew_time arrived */
    gint64 renewed_after;   /* MCM renewed at some time after this; 0 when that was never seen */
} Renewals;

/* The owner sets the first part, and zeroes the rest. Any thread may use it. */
typedef struct {
    const char *namespace, *name; /* of the Lease. Without a name, MCM is assumed to be alive */
    gint64 timeout;               /* a command's: a silence that counts as down, if the Lease's duration is longer */
    Sleeper *poller;              /* poked when a Machine wants a read sooner */

    Lock lock;     /* guards the rest */
    Lease *lease;  /* as last read; NULL when it does not exist */
    GError *fault; /* why the last read failed */
    Renewals renewals;
    gint64 silent_at;       /* as in McmReport */
    GHashTable *dependants; /* the Machines whose steps wait for proof, by name */
    GHashTable *unsettled;  /* the names of those that are stuck if MCM is down */
} McmLiveness;

/* Forgets all reads and Machines. */
void mcm_liveness_clear(McmLiveness *mcm);

/* As of the last read. */
McmState mcm_liveness_state(McmLiveness *mcm);
gint64 mcm_liveness_renewed_at(McmLiveness *mcm); /* by the API server's clock; 0 when unknown */

/* The Machine is a dependant from its first question on, and only a renewal after that is proof for it. */
McmReport mcm_liveness_ask(McmLiveness *mcm, const char *machine, gint64 now);
void mcm_liveness_leave(McmLiveness *mcm, const char *machine);

/* The dependant needs a renewal after `now`, whatever has been seen so far. */
void mcm_liveness_demand_proof(McmLiveness *mcm, const char *machine, gint64 now);

/* An unsettled Machine or pool keeps the Lease being read, but is not told of the result. */
void mcm_liveness_set_unsettled(McmLiveness *mcm, const char *machine, bool is_unsettled);

bool mcm_liveness_is_awaited(McmLiveness *mcm); /* a dependant has no proof yet, and the Lease can be read */

/* How often the Lease has to be read; 0 when no Machine cares. */
gint64 mcm_liveness_interval(McmLiveness *mcm);

typedef struct {
    Lease *lease;        /* NULL when it does not exist */
    const GError *fault; /* or why it could not be read */
    gint64 asked_at, answered_at;
    gint64 time_of_day, server_clock; /* at the answer; the second may be 0 */
} LeaseRead;

/* Returns the names of the dependants for which the read changes anything. The array frees them. */
GPtrArray *mcm_liveness_observe(McmLiveness *mcm, const LeaseRead *read);

typedef void McmListener(void *data, const char *namespace, const char *machine);

/* Reads the Leases of `all`, which have one name, in one request, and tells `listener` of those dependants. */
bool mcm_liveness_read(KubeClient *client, GPtrArray *all, gint64 timeout, McmListener *listener, void *data,
                       GError **error);
