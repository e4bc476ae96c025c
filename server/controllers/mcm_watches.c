/* What each change in a cache enqueues. */
#include "handlers/reconcile/orphan.h"
#include "handlers/reconcile/stand_in.h"
#include "handlers/reconcile/triggers.h"
#include "server/controllers/mcm.h"

static void on_machine(void *data, const void *before, const void *after) {
    Mcm *mcm = data;
    const Machine *old = before, *now = after, *either = now ? now : old;
    const char *reason = trigger_of_machine(old, now);
    if (!reason)
        return;
    loop_enqueue(&mcm->machine, either->meta.namespace, either->meta.name, reason);
    if (!old)
        return;
    if (*old->class_fingerprint &&
        !store_count(mcm->machines, BY_FINGERPRINT, old->meta.namespace, old->class_fingerprint, 1))
        mcm_request_sweep(mcm, &mcm->snapshot_sweep, reason);
    g_autoptr(MachineClass) class = store_get(mcm->classes, old->meta.namespace, old->class_name);
    if (class ? class->stand_in : machine_awaits_mcm(old))
        mcm_request_sweep(mcm, &mcm->stand_in_sweep, reason);
}

/* This is the last copy of the class's content, and its Machines may need it. */
static void keep_if_unsaved(Mcm *mcm, const MachineClass *lost) {
    g_autofree char *name = snapshot_name(lost->meta.namespace, lost->fingerprint.hex);
    g_autoptr(Snapshot) snapshot = store_get(mcm->snapshots, mcm->policy->state_namespace, name);
    if (!snapshot && !lost->stand_in && loop_leads(mcm->actor->loop))
        store_put(mcm->unsaved, lost);
}

static void on_class(void *data, const void *before, const void *after) {
    Mcm *mcm = data;
    const MachineClass *old = before, *now = after, *either = now ? now : old;
    const char *namespace = either->meta.namespace, *name = either->meta.name, *reason = trigger_of_class(old, now);
    bool edited = !old || !now || !g_str_equal(old->fingerprint.hex, now->fingerprint.hex);
    if (!now)
        keep_if_unsaved(mcm, old);
    if (reason || edited || either->stamp_is_due)
        loop_enqueue(&mcm->class, namespace, name, reason ? reason : "class-unstamped");
    if (reason)
        loop_enqueue_each(&mcm->machine, store_find(mcm->machines, BY_CLASS, namespace, name), reason);
    if (old && edited)
        mcm_request_sweep(mcm, &mcm->snapshot_sweep, "class-changed");
    if (either->stand_in)
        mcm_request_sweep(mcm, &mcm->stand_in_sweep, "stand-in");
}

static void on_node(void *data, const void *old, const void *now) {
    Mcm *mcm = data;
    const Object *either = now ? now : old;
    g_autoptr(GPtrArray) machines = store_find(mcm->machines, BY_NODE, mcm->policy->namespace, either->name);
    for (guint i = 0; i < machines->len; i++) {
        const Machine *machine = machines->pdata[i];
        const char *reason = trigger_of_node(old, now, machine);
        if (reason)
            loop_enqueue(&mcm->machine, machine->meta.namespace, machine->meta.name, reason);
    }
}

static void on_snapshot(void *data, const void *old, const void *now) {
    Mcm *mcm = data;
    const Snapshot *snapshot = now ? now : old;
    if (!now || snapshot->state != SNAPSHOT_SOUND)
        loop_enqueue_each(&mcm->class, store_all(mcm->classes), "snapshot");
    if (now)
        mcm_request_sweep(mcm, &mcm->snapshot_sweep, "snapshot");
    orphan_table_enqueue(mcm->orphans, snapshot->class_namespace, &mcm->machine, "snapshot");
}

static void on_record(void *data, const void *old, const void *now) {
    Mcm *mcm = data;
    if (!now) /* the limit counts records */
        orphan_table_enqueue(mcm->orphans, ((const Record *)old)->machine_namespace, &mcm->machine, "record");
}

static void on_filled(void *data) {
    Mcm *mcm = data;
    mcm->machine.enqueue_all(mcm, "start");
}

static Store *add(Mcm *mcm, GPtrArray *informers, InformerSpec spec) {
    spec.client = clusters_client_for(mcm->clusters, spec.query.kind);
    spec.data = mcm;
    return informers_add(informers, &spec);
}

void mcm_add_informers(Mcm *mcm, GPtrArray *informers) {
    const char *scope = mcm->policy->namespace, *state = mcm->policy->state_namespace;
    mcm->machines = add(mcm, informers,
                        (InformerSpec){.name = "machines",
                                       .query = *QUERY(KIND_MACHINE, scope),
                                       .indexes = {BY_CLASS, BY_NODE, BY_FINGERPRINT},
                                       .on_change = on_machine,
                                       .on_filled = on_filled});
    mcm->classes = add(mcm, informers,
                       (InformerSpec){.name = "machineclasses",
                                      .query = *QUERY(KIND_MACHINE_CLASS, scope),
                                      .on_change = on_class,
                                      .on_filled = on_filled});
    mcm->snapshots = add(
        mcm, informers,
        (InformerSpec){.name = "snapshots",
                       .query = *QUERY(KIND_CONFIG_MAP, state, .labels = SNAPSHOT_SELECTOR, .parse = snapshot_parse),
                       .on_change = on_snapshot});
    mcm->records =
        add(mcm, informers,
            (InformerSpec){.name = "records",
                           .query = *QUERY(KIND_CONFIG_MAP, state, .labels = RECORD_SELECTOR, .parse = record_parse),
                           .on_change = on_record});
    if (mcm->clusters->target)
        mcm->nodes =
            add(mcm, informers, (InformerSpec){.name = "nodes", .query = *QUERY(KIND_NODE), .on_change = on_node});
}
