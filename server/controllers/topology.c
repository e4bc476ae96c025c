#include "server/controllers/topology.h"

#include "handlers/reconcile/topology.h"
#include "handlers/reconcile/triggers.h"
#include "server/kube/watcher.h"
#include "server/shoots/access.h"

#define BY_CLUSTER INDEX_BY(TopologyObject, cluster_name)

/* The MachineSets, or the MachineDeployments. */
typedef struct {
    Topology *topology;
    Store *store;
    Controller controller;
} Members;

struct Topology {
    Actor *actor;
    Store *clusters;
    Members members[2];
};

static bool reconcile(void *data, Work *work, GError **error) {
    Members *members = data;
    Actor *actor = members->topology->actor;
    g_autoptr(TopologyObject) member = store_get(members->store, work->namespace, work->name);
    if (!member)
        return true;
    g_autoptr(TopologyObject) cached = store_get(members->topology->clusters, work->namespace, member->cluster_name);
    g_auto(Plan) plan = {0};
    topology_decide(member, cached, &plan);
    if (!plan.write)
        return true;

    /* We never take a finalizer back, so a pause that the cache has not seen yet must count. */
    g_autoptr(TopologyObject) live = NULL;
    g_autoptr(Shoot) shoot = registry_get(actor->registry, work->namespace);
    if (!shoot_read(shoot, QUERY(KIND_CLUSTER, work->namespace, member->cluster_name), &live, error))
        return false;
    plan_clear(&plan);
    topology_decide(member, live, &plan);
    return actor_apply(actor, shoot, &member->meta, &plan, work, error);
}

static void enqueue_all(void *data, const char *reason) {
    Members *members = data;
    loop_enqueue_each(&members->controller, store_all(members->store), reason);
}

static void on_member(void *data, const void *old, const void *now) {
    Members *members = data;
    const Object *either = now ? now : old;
    const char *reason = trigger_of_topology_member(old, now);
    if (reason)
        loop_enqueue(&members->controller, either->namespace, either->name, reason);
    if (!now)
        reporter_forget(&members->topology->actor->reporter, either->kind, either->namespace, either->name);
}

static void on_cluster(void *data, const void *old, const void *now) {
    Topology *topology = data;
    const Object *cluster = now;
    const char *reason = trigger_of_cluster(old, now);
    for (size_t i = 0; reason && i < G_N_ELEMENTS(topology->members); i++) {
        Members *members = &topology->members[i];
        loop_enqueue_each(&members->controller,
                          store_find(members->store, BY_CLUSTER, cluster->namespace, cluster->name), reason);
    }
}

static void add_members(Topology *topology, Members *members, Kind kind, Watcher *watcher) {
    const Clusters *clusters = topology->actor->registry->clusters;
    const char *name = resource_of(kind)->plural;
    members->topology = topology;
    members->controller = (Controller){
        .name = name, .lane = LANE_WAKES, .data = members, .reconcile = reconcile, .enqueue_all = enqueue_all};
    loop_add(topology->actor->loop, &members->controller);
    members->store = watcher_add(watcher, &(InformerSpec){.name = name,
                                                          .client = clusters->control,
                                                          .query = *QUERY(kind, clusters->policy.namespace),
                                                          .indexes = {BY_CLUSTER},
                                                          .on_change = on_member,
                                                          .data = members});
}

Topology *topology_new(Actor *actor, Watcher *watcher) {
    Topology *topology = g_new0(Topology, 1);
    topology->actor = actor;
    topology->clusters =
        watcher_add(watcher, &(InformerSpec){.name = "clusters",
                                             .client = actor->registry->clusters->control,
                                             .query = *QUERY(KIND_CLUSTER, actor->registry->clusters->policy.namespace),
                                             .on_change = on_cluster,
                                             .data = topology});
    add_members(topology, &topology->members[0], KIND_MACHINE_SET, watcher);
    add_members(topology, &topology->members[1], KIND_MACHINE_DEPLOYMENT, watcher);
    return topology;
}
