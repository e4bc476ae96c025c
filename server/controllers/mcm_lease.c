/* Reads MCM's Lease at intervals, in each namespace where an orphan depends on it.
 *
 * A watch would not do: after a gap it replays old renewals, which prove nothing about the present. */
#include "server/controllers/mcm.h"

bool mcm_lease_reconcile(void *data, Work *work, GError **error) {
    Mcm *mcm = data;
    if (!orphan_table_needs_pulse(mcm->orphans, work->namespace))
        return true;
    g_autoptr(Lease) lease = NULL;
    LeaseReading reading = {.asked_at = g_get_monotonic_time()};
    bool read = kube_get(mcm->clusters->control, QUERY(KIND_LEASE, work->namespace, work->name), &lease, error);
    reading.lease = lease;
    reading.fault = read ? NULL : (*error)->message;
    gint64 interval = orphan_table_observe(mcm->orphans, work->namespace, reading, &mcm->machine);
    work->again_in = read ? interval : 0;
    return read;
}
