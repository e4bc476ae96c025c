#include "server/controllers/topology/controller.h"

#include "handlers/topology/topology.h"
#include "server/controllers/work.h"

#define BY_CLUSTER INDEX_BY(TopologyObject, cluster_name)

static const Controller sets_controller, deployments_controller;

struct Topology {
    Loop *loop;
    Store *clusters, *sets, *deployments;
};

static bool reconcile(Work *work, GError **error) {
    const Topology *topology = loop_state(work->loop, work->controller);
    Store *members = work->controller == &sets_controller ? topology->sets : topology->deployments;
    g_autoptr(TopologyObject) member = store_get(members, work->namespace, work->name);
    if (!member)
        return true;
    g_autoptr(TopologyObject) cached = store_get(topology->clusters, work->namespace, member->cluster_name);
    g_auto(Plan) plan = {0};
    topology_decide(member, cached, &plan);
    if (!plan.write)
        return true;

    /* We never take a finalizer back, so a pause that the cache has not seen yet must count. */
    g_autoptr(TopologyObject) live = NULL;
    if (!shoot_read(work->client, QUERY(KIND_CAPI_CLUSTER, work->namespace, member->cluster_name), &live, error))
        return false;
    plan_clear(&plan);
    topology_decide(member, live, &plan);
    return work_apply(work, &member->meta, &plan, error);
}

static void enqueue_all(Loop *loop, G_GNUC_UNUSED const char *namespace, const char *reason) {
    const Topology *topology = loop_state(loop, &sets_controller);
    loop_enqueue_each(loop, &sets_controller, store_all(topology->sets), reason);
    loop_enqueue_each(loop, &deployments_controller, store_all(topology->deployments), reason);
}

static const Controller sets_controller = {"machinesets", LANE_WAKES, .reconcile = reconcile,
                                           .enqueue_all = enqueue_all};
static const Controller deployments_controller = {"machinedeployments", LANE_WAKES, .reconcile = reconcile};

static void on_member(void *data, const void *old, const void *now) {
    Loop *loop = ((Topology *)data)->loop;
    const Object *member = now ? now : old;
    const char *reason = trigger_of_topology_member(old, now);
    if (reason)
        loop_enqueue(loop, member->kind == KIND_CAPI_MACHINE_SET ? &sets_controller : &deployments_controller,
                     member->namespace, member->name, reason);
    if (!now)
        reporter_forget(&loop->reporter, member->kind, member->namespace, member->name);
}

static void on_cluster(void *data, const void *old, const void *now) {
    const Topology *topology = data;
    const Object *cluster = now;
    const char *reason = trigger_of_cluster(old, now);
    if (!reason)
        return;
    loop_enqueue_each(topology->loop, &sets_controller,
                      store_find(topology->sets, BY_CLUSTER, cluster->namespace, cluster->name), reason);
    loop_enqueue_each(topology->loop, &deployments_controller,
                      store_find(topology->deployments, BY_CLUSTER, cluster->namespace, cluster->name), reason);
}

static Store *watch(Topology *topology, Watcher *watcher, Kind kind, size_t index, StoreListener *listener) {
    const Loop *loop = topology->loop;
    return watcher_add(watcher, &(InformerSpec){resource_of(kind)->plural,
                                                loop->control,
                                                *QUERY(kind, loop->policy->namespace),
                                                {index},
                                                listener,
                                                .data = topology});
}

Topology *topology_new(Loop *loop, Watcher *watcher) {
    Topology *topology = NEW(Topology, .loop = loop);
    loop_add(loop, &sets_controller, topology);
    loop_add(loop, &deployments_controller, topology);
    topology->clusters = watch(topology, watcher, KIND_CAPI_CLUSTER, 0, on_cluster);
    topology->sets = watch(topology, watcher, KIND_CAPI_MACHINE_SET, BY_CLUSTER, on_member);
    topology->deployments = watch(topology, watcher, KIND_CAPI_MACHINE_DEPLOYMENT, BY_CLUSTER, on_member);
    return topology;
}
