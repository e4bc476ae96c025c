#include "handlers/reconcile/topology.h"

void topology_decide(const TopologyObject *member, const TopologyObject *cluster, Plan *plan) {
    const char *finalizer =
        member->meta.kind == KIND_MACHINE_SET ? FINALIZER_MACHINE_SET : FINALIZER_MACHINE_DEPLOYMENT;
    if (!member->owned || member->meta.deleted_at || member->paused || !member->passes_filter ||
        object_has_finalizer(&member->meta, finalizer))
        return;
    if (!cluster || cluster->paused || !cluster->passes_filter)
        return;
    plan_add_finalizer(plan, &member->meta, finalizer);
    plan_because(plan, REASON_FINALIZER_ADDED, "Adding the finalizer %s", finalizer);
}
