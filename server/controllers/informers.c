#include "server/controllers/informers.h"

static void on_change(void *data, const void *old, const void *now) {
    Loop *loop = data;
    switch (((const Object *)(now ? now : old))->kind) {
    case KIND_MACHINE: LOOP_CALL(loop, on_machine, old, now); break;
    case KIND_MACHINE_CLASS: LOOP_CALL(loop, on_class, old, now); break;
    case KIND_MACHINE_SET:
    case KIND_MACHINE_DEPLOYMENT: LOOP_CALL(loop, on_group, old, now); break;
    case KIND_SNAPSHOT: LOOP_CALL(loop, on_snapshot, old, now); break;
    case KIND_HISTORY: LOOP_CALL(loop, on_history, old, now); break;
    case KIND_RECORD: LOOP_CALL(loop, on_record, old, now); break;
    case KIND_NODE: LOOP_CALL(loop, on_node, loop->registry->only, old, now); break;
    default: g_assert_not_reached();
    }
}

static void on_machine_deleted(void *loop, const void *last) { LOOP_CALL((Loop *)loop, on_machine_deleted, last); }

static void on_filled(void *data, Kind kind) {
    Loop *loop = data;
    if (kind == KIND_MACHINE || kind == KIND_MACHINE_CLASS)
        loop_enqueue_shoots(loop, "", "start");
    LOOP_CALL(loop, on_listed, kind);
}

static Store *add(Loop *loop, Watcher *watcher, const Query *query, InformerSpec spec) {
    spec.client = spec.client ? spec.client : loop->control;
    spec.query = *query;
    spec.on_change = on_change;
    spec.on_filled = on_filled;
    spec.data = loop;
    return watcher_add(watcher, &spec);
}

static Store *add_records(Loop *loop, Watcher *watcher, const char *name, const char *namespace) {
    return add(loop, watcher, QUERY(KIND_RECORD, namespace, .labels = RECORD_SELECTOR),
               (InformerSpec){name, .indexes = {RECORD_INDEXES}});
}

void informers_add(Loop *loop, Watcher *watcher, Caches *caches, WatchHealth *health) {
    const Policy *policy = loop->policy;
    const char *state_namespace = policy->seed ? "" : policy->state_namespace;
    caches->machines = add(loop, watcher, QUERY(KIND_MACHINE, policy->namespace),
                           (InformerSpec){"machines", .indexes = {BY_CLASS, BY_NODE, BY_FINGERPRINT, BY_VM},
                                          .on_deleted = on_machine_deleted});
    caches->classes = add(loop, watcher, QUERY(KIND_MACHINE_CLASS, policy->namespace),
                          (InformerSpec){"machineclasses", .indexes = {CLASSES_BY_FINGERPRINT}});
    caches->sets = add(loop, watcher, QUERY(KIND_MACHINE_SET, policy->namespace),
                       (InformerSpec){"mcm-machinesets", .health = &health->sets});
    caches->deployments = add(loop, watcher, QUERY(KIND_MACHINE_DEPLOYMENT, policy->namespace),
                              (InformerSpec){"mcm-machinedeployments", .health = &health->deployments});
    caches->snapshots = add(loop, watcher, QUERY(KIND_SNAPSHOT, state_namespace, .labels = SNAPSHOT_SELECTOR),
                            (InformerSpec){"snapshots", .indexes = {SNAPSHOTS_BY_CLASS}});
    caches->histories = add(loop, watcher, QUERY(KIND_HISTORY, state_namespace, .labels = HISTORY_SELECTOR),
                            (InformerSpec){"histories", .indexes = {HISTORIES_BY_KEY, HISTORIES_BY_NAMESPACE}});
    caches->records = add_records(loop, watcher, "records", policy->seed ? "" : policy->record_namespace);
    if (policy->seed) /* an instance for one namespace may have left some in any shoot */
        caches->old_records = caches->records;
    else if (!g_str_equal(policy->record_namespace, policy->state_namespace))
        caches->old_records = add_records(loop, watcher, "old-records", policy->state_namespace);

    Shoot *only = loop->registry->only;
    if (!only || !only->client.target)
        return;
    only->node_watch = &health->nodes;
    only->client.nodes =
        add(loop, watcher, QUERY(KIND_NODE),
            (InformerSpec){"nodes", only->client.target, .indexes = {NODE_INDEXES}, .health = &health->nodes});
}
