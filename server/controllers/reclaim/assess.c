#include "server/controllers/reclaim/assess.h"

#include "handlers/reclaim/machine.h"
#include "server/base/steady_time.h"
#include "server/controllers/deletion/decide.h"

Feasibility reclaim_assess_machines(const ShootClient *client, const Record *record) {
    Store *cache = client->caches->machines;
    g_autoptr(GPtrArray) machines = store_find(cache, BY_VM, client->namespace, record->provider_id);
    Machine *namesake = store_get(cache, client->namespace, record->machine);
    if (namesake)
        g_ptr_array_add(machines, namesake);
    return feasibility_by_machines(record, machines);
}

Write *reclaim_prepare(ShootClient *client, const Record *record, const MachineClass *lent, GError **error) {
    g_autoptr(Snapshot) latest = NULL;
    if (!lent && *record->fingerprint && !shoot_recall_snapshot(client, record->fingerprint, &latest, error))
        return NULL;
    return reclaim_machine_create(record, latest && latest->state == SNAPSHOT_SOUND, lent);
}

bool reclaim_assess_deletion(ShootClient *client, const Write *creation, McmState mcm, Feasibility *feasibility,
                             int *requests, GError **error) {
    g_autoptr(Machine) planned = reclaim_machine_preview(creation, steady_time_now());
    FactReader reader = {client, &planned->meta, .planned = planned, .mcm = mcm};
    g_auto(OrphanFacts) facts = {0};
    g_auto(Plan) plan = {0};
    bool decided = deletion_decide(&reader, &facts, &plan, error);
    if (requests)
        *requests += reader.log.requests;
    if (decided)
        *feasibility = feasibility_by_deletion(&facts, &plan);
    return decided;
}
