#include "server/controllers/reclaim/controller.h"

#include "server/controllers/enqueue.h"
#include "server/controllers/reclaim/follow.h"
#include "server/controllers/reclaim/start.h"
#include "server/shoots/records.h"

/* The records' cache has to be whole before the lack of a record, or of one that keeps a VM, can mean anything. */
static bool knows_records(const Caches *caches) {
    return store_is_filled(caches->records) && (!caches->old_records || store_is_filled(caches->old_records));
}

static bool reconcile(Work *work, GError **error) {
    if (!knows_records(work->loop->caches))
        return true;
    bool is_done = reclaim_close_ended(work, error);
    guint under_way = 0;
    EACH_OF (const Machine, machine, store_in(work->loop->caches->machines, work->namespace))
        if (machine->is_reclaim) {
            under_way++;
            is_done &= reclaim_follow(work, machine->meta.name, is_done ? error : NULL);
        }
    ReclaimPace *pace = loop_state(work->loop, work->controller);
    return reclaim_start_due(work, pace, under_way, is_done ? error : NULL) && is_done;
}

static void enqueue(Loop *loop, const char *namespace, const char *reason) {
    if (text_is_object_name(namespace))
        enqueue_sweep(loop, &reclaim_controller, namespace, reason);
}

static void enqueue_all(Loop *loop, const char *namespace, const char *reason) {
    g_autoptr(GPtrArray) records = caches_list_records(loop->caches);
    g_autoptr(GPtrArray) machines = store_in(loop->caches->machines, namespace);
    g_autoptr(GHashTable) namespaces = g_hash_table_new(g_str_hash, g_str_equal);
    EACH (const Record, record, records)
        if (!*namespace || g_str_equal(namespace, record->machine_namespace))
            g_hash_table_add(namespaces, (char *)record->machine_namespace);
    EACH (const Machine, machine, machines)
        if (machine->is_reclaim)
            g_hash_table_add(namespaces, (char *)machine->meta.namespace);
    EACH_IN_TABLE (const char, name, namespaces)
        enqueue(loop, name, reason);
}

static void on_reclaim(Loop *loop, Shoot *shoot, const Machine *old, const Machine *now) {
    reclaim_note_machine(loop, shoot, old, now);
    if (now && !now->meta.deleted_at && machine_names_stand_in(now)) /* a restore that has missed the webhook */
        loop_enqueue(loop, &reclaim_controller, shoot->namespace, "", "reclaim");
    else
        enqueue(loop, shoot->namespace, "reclaim");
}

/* Another Machine matters when it comes to have a record's VM, or goes and leaves it. */
static void on_machine(Loop *loop, const Machine *old, const Machine *now) {
    const Machine *machine = now ? now : old;
    bool matters = machine->is_reclaim || !old || !now || TEXT_DIFFERS(meta.uid) || TEXT_DIFFERS(provider_id);
    if (!matters || !*machine->provider_id || !registry_serves(loop->registry, machine->meta.namespace))
        return;
    g_autoptr(Shoot) shoot = registry_get(loop->registry, machine->meta.namespace);
    g_autoptr(GPtrArray) records = shoot_records_cached(&shoot->client, RECORDS_BY_VM, machine->provider_id);
    if (machine->is_reclaim)
        on_reclaim(loop, shoot, old, now);
    else if (records->len)
        enqueue(loop, shoot->namespace, "record");
}

static void on_record(Loop *loop, const Record *old, const Record *now) {
    if (!now)
        reporter_forget(&loop->reporter, KIND_RECORD, old->meta.namespace, old->meta.name);
    enqueue(loop, (now ? now : old)->machine_namespace, "record");
}

static void on_listed(Loop *loop, Kind kind) {
    if (kind == KIND_RECORD && caches_are_ready(loop->caches))
        enqueue_all(loop, "", "start");
}

const Controller reclaim_controller = {"reclaim",
                                       LANE_DELETIONS,
                                       .serves_shoots = true,
                                       .reconcile = reconcile,
                                       .enqueue_all = enqueue_all,
                                       .on_machine = on_machine,
                                       .on_record = on_record,
                                       .on_listed = on_listed};
