#include "handlers/topology/topology.h"

void topology_decide(const TopologyObject *member, const TopologyObject *cluster, Plan *plan) {
    const char *finalizer =
        member->meta.kind == KIND_CAPI_MACHINE_SET ? FINALIZER_MACHINE_SET : FINALIZER_MACHINE_DEPLOYMENT;
    if (!member->owned || member->meta.deleted_at || member->paused || !member->passes_filter ||
        object_has_finalizer(&member->meta, finalizer))
        return;
    if (!cluster || cluster->paused || !cluster->passes_filter)
        return;
    plan_add_finalizer(plan, &member->meta, finalizer);
    plan_because(plan, REASON_FINALIZER_ADDED, "Adding the finalizer %s", finalizer);
}

static bool is_active(const TopologyObject *cluster) {
    return cluster && cluster->has_topology && !cluster->paused && cluster->passes_filter;
}

const char *trigger_of_cluster(const TopologyObject *old, const TopologyObject *now) {
    if (!is_active(now))
        return NULL;
    if (!old || TEXT_DIFFERS(meta.uid))
        return "cluster-arrived";
    return is_active(old) ? NULL : "cluster-unpaused";
}

const char *trigger_of_topology_member(const TopologyObject *old, const TopologyObject *now) {
    if (!now || !now->passes_filter)
        return NULL;
    if (!old || TEXT_DIFFERS(meta.uid))
        return "created";
    bool changed = DIFFERS(owned) || DIFFERS(paused) || DIFFERS(passes_filter) || TEXT_DIFFERS(meta.finalizers) ||
                   TEXT_DIFFERS(cluster_name);
    return changed ? "metadata" : NULL;
}
