#include "server/controllers/enqueue.h"

#include "handlers/machine/preservation.h"

#define SWEEP_DELAY SECOND
#define LONGEST_NODE_DELAY MINUTE /* even during a flood */

static BucketKey bucket_of(Loop *loop, const Machine *machine) {
    const char *namespace = machine->meta.namespace;
    if (machine_awaits_mcm(machine))
        return (BucketKey){LANE_DELETIONS, namespace, machine->class_name};
    g_autoptr(Shoot) shoot = registry_find(loop->registry, namespace);
    g_autoptr(Node) node = store_get(shoot ? shoot->client.nodes : NULL, "", machine->node_name);
    if (preservation_is_at_stake(machine, node))
        return (BucketKey){LANE_PRESERVATION, namespace, "preservation"};
    /* A wake that somebody has asked for does not queue behind its class's. No class has this name. */
    return (BucketKey){LANE_WAKES, namespace, machine->reconcile_requested ? "Requested" : machine->class_name};
}

void enqueue_machine_in(Loop *loop, const Machine *machine, gint64 delay, const char *reason) {
    loop_enqueue_job(loop, loop->machines, &(Job){machine->meta.name, bucket_of(loop, machine), delay}, reason);
}

void enqueue_machine(Loop *loop, const Machine *machine, const char *reason) {
    enqueue_machine_in(loop, machine, 0, reason);
}

void enqueue_machines(Loop *loop, GPtrArray *machines, const char *reason) {
    EACH_OF (const Machine, machine, machines)
        enqueue_machine(loop, machine, reason);
}

void enqueue_deleting_machines(Loop *loop, const char *namespace, const char *reason) {
    EACH_OF (const Machine, machine, store_in(loop->caches->machines, namespace))
        if (machine_awaits_mcm(machine))
            enqueue_machine(loop, machine, reason);
}

void enqueue_machine_for_node(Loop *loop, Shoot *shoot, const Machine *machine, gint64 delay, const char *reason) {
    RateLimit limit = shoot->node_changes;
    gint64 paced = rate_limit_reserve(&limit, false, g_get_monotonic_time());
    if (paced <= LONGEST_NODE_DELAY)
        shoot->node_changes = limit;
    enqueue_machine_in(loop, machine, MAX(paced, delay), reason);
}

void enqueue_sweep(Loop *loop, const Controller *sweep, const char *namespace, const char *reason) {
    loop_enqueue_after(loop, sweep, namespace, "", SWEEP_DELAY, reason);
}
