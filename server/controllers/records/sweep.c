#include "server/controllers/records/sweep.h"

#include "handlers/records/records.h"
#include "server/controllers/enqueue.h"
#include "server/controllers/work.h"
#include "server/shoots/records.h"

static bool remove_if_in_use(Work *work, const Record *record, GError **error) {
    g_autoptr(Machine) cached = caches_find_vm_user(work->loop->caches, work->namespace, record->provider_id),
                       live = NULL;
    if (cached && !shoot_read(work->client, QUERY(KIND_MACHINE, work->namespace, cached->meta.name), &live, error))
        return false;
    if (!live || !records_vm_is_used_by(record->provider_id, live))
        return true;
    g_auto(Plan) plan = {0};
    plan_step(&plan, write_delete(&record->meta));
    plan_because(&plan, REASON_RECORD_REMOVED, "Deleting the record %s/%s: Machine %s has its VM \"%s\"",
                 record->meta.namespace, record->meta.name, live->meta.name, record->provider_id);
    return work_apply(work, &record->meta, &plan, error);
}

static bool reconcile(Work *work, GError **error) {
    bool all_done = true;
    EACH_OF (const Record, record, shoot_records_cached(work->client, RECORDS_BY_NAMESPACE, work->namespace))
        all_done &= remove_if_in_use(work, record, all_done ? error : NULL);
    return all_done;
}

static void enqueue_if_in_use(Loop *loop, const Record *record, const char *reason) {
    g_autoptr(Machine) user = caches_find_vm_user(loop->caches, record->machine_namespace, record->provider_id);
    if (user)
        enqueue_sweep(loop, &record_sweep_controller, record->machine_namespace, reason);
}

static void enqueue_all(Loop *loop, const char *namespace, const char *reason) {
    if (!*namespace) /* a shoot's mode is no reason to go through the records of all */
        EACH_OF (const Record, record, caches_list_records(loop->caches))
            enqueue_if_in_use(loop, record, reason);
}

static void on_record(Loop *loop, G_GNUC_UNUSED const Record *old, const Record *now) {
    if (now)
        enqueue_if_in_use(loop, now, "record");
}

static void on_machine(Loop *loop, const Machine *old, const Machine *now) {
    if (!records_begins_to_use_vm(old, now) || !registry_serves(loop->registry, now->meta.namespace))
        return;
    g_autoptr(Shoot) shoot = registry_get(loop->registry, now->meta.namespace);
    g_autoptr(GPtrArray) records = shoot_records_cached(&shoot->client, RECORDS_BY_VM, now->provider_id);
    if (records->len)
        enqueue_sweep(loop, &record_sweep_controller, shoot->namespace, "vm-in-use");
}

const Controller record_sweep_controller = {"record-sweep",
                                            LANE_DELETIONS,
                                            .serves_shoots = true,
                                            .reconcile = reconcile,
                                            .enqueue_all = enqueue_all,
                                            .on_machine = on_machine,
                                            .on_record = on_record};
