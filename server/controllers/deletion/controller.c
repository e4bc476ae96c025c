#include "server/controllers/deletion/controller.h"

#include "handlers/class/triggers.h"
#include "handlers/machine/triggers.h"
#include "server/base/metrics.h"
#include "server/base/steady_time.h"
#include "server/controllers/deletion/release_limiter.h"
#include "server/controllers/deletion/state.h"
#include "server/controllers/enqueue.h"

/* A VM that is being reclaimed no longer keeps a stand-in from being made. */
static void note_reclaim(Loop *loop, const Machine *reclaim) {
    g_autoptr(Shoot) shoot = registry_find(loop->registry, reclaim->meta.namespace);
    if (shoot)
        EACH_OF (const Deletion, deletion, deletions_list(shoot))
            if (deletion->has_vms_at_risk)
                enqueue_machine_in(loop, deletion->machine, SECOND, "reclaim");
}

/* A Machine that goes, or begins to, may have been using an orphan's VM. */
static void on_machine(Loop *loop, const Machine *old, const Machine *now) {
    if (!old && now->is_reclaim)
        note_reclaim(loop, now);
    if (!old || old->meta.deleted_at || (now && !now->meta.deleted_at))
        return;
    EACH_OF (const Machine, machine, store_find(loop->caches->machines, BY_VM, old->meta.namespace, old->provider_id))
        if (!g_str_equal(machine->meta.uid, old->meta.uid))
            enqueue_machine(loop, machine, trigger_of_machine(old, now));
}

/* MCM's cache gets a stand-in about when ours does. */
static void on_class(Loop *loop, const MachineClass *old, const MachineClass *now) {
    if (!now || !now->stand_in || !class_content_differs(old, now))
        return;
    g_autoptr(Shoot) shoot = registry_get(loop->registry, now->meta.namespace);
    deletions_of(shoot)->stand_in_changed_at = steady_time_now();
}

/* The VM of a Node that goes may have been what kept a stand-in from being made. */
static void on_node(Loop *loop, Shoot *shoot, const Node *old, const Node *now) {
    if (now)
        return;
    deletions_set_abandoned(shoot, &old->meta, false);
    EACH_OF (const Deletion, deletion, deletions_list(shoot))
        if (old->is_made_by_mcm && deletion->has_vms_at_risk)
            enqueue_machine_for_node(loop, shoot, deletion->machine, SECOND, "node-lost");
}

/* Whoever deletes the record of a VM without a Machine says that the VM may go, so it holds up no stand-in. */
static void abandon_vm(Loop *loop, const Record *record) {
    const char *namespace = record->machine_namespace;
    if (!text_is_object_name(namespace) || !registry_serves(loop->registry, namespace) ||
        store_count(loop->caches->machines, BY_VM, namespace, record->provider_id, 1))
        return;
    g_autoptr(Shoot) shoot = registry_get(loop->registry, namespace);
    g_autoptr(Node) node = caches_find_node(shoot->client.nodes, record->provider_id, record->machine);
    if (node)
        deletions_set_abandoned(shoot, &node->meta, true);
    enqueue_deleting_machines(loop, namespace, "record");
}

static void on_record(Loop *loop, const Record *old, const Record *now) {
    ReleaseLimiter *limiter = loop_state(loop, &deletion_controller);
    if (now) {
        release_limiter_note_record(limiter, now, steady_time_now());
        return;
    }
    abandon_vm(loop, old);
    if (release_limiter_forget_record(limiter, old))
        enqueue_deleting_machines(loop, "", "record");
}

static void on_listed(Loop *loop, Kind kind) {
    ReleaseLimiter *limiter = loop_state(loop, &deletion_controller);
    if (kind == KIND_RECORD && --limiter->lists_awaited == 0)
        enqueue_deleting_machines(loop, "", "record");
}

static void begin_term(Loop *loop) { registry_for_each(loop->registry, deletions_forget); }

/* For a whole seed, series that are 0 would run into thousands. */
static void publish(const Loop *loop, Shoot *shoot) {
    gint64 counts[REASON_COUNT] = {0}, ages[REASON_COUNT] = {0};
    EACH_OF (const Deletion, deletion, deletions_list(shoot)) {
        Reason reason = deletion->reason;
        if (!deletion->is_orphan || !loop_leads(loop) || shoot->state == SHOOT_HIBERNATED)
            continue;
        counts[reason]++;
        ages[reason] = MAX(ages[reason], steady_time_now() - deletion->machine->meta.deleted_at);
    }
    for (Reason reason = 0; reason < REASON_COUNT; reason++)
        if (reason_applies_to_orphans(reason) && (counts[reason] || loop->registry->only)) {
            Labels labels = LABELS(shoot->namespace, reason_name(reason));
            metrics_add_series(METRIC_ORPHANS, labels, (double)counts[reason]);
            metrics_add_series(METRIC_ORPHAN_AGE, labels, (double)ages[reason] / SECOND);
        }
}

static void update_metrics(Loop *loop) {
    metrics_drop(METRIC_ORPHANS);
    metrics_drop(METRIC_ORPHAN_AGE);
    EACH_OF (Shoot, shoot, registry_list(loop->registry, ""))
        publish(loop, shoot);
}

const Controller deletion_controller = {"deletion",
                                        .begin_term = begin_term,
                                        .update_metrics = update_metrics,
                                        .on_machine = on_machine,
                                        .on_class = on_class,
                                        .on_record = on_record,
                                        .on_node = on_node,
                                        .on_listed = on_listed};
