/* Puts each content that a class has had into its shoot's ledger, before the cache forgets it. */
#include "server/controllers/keeper.h"

static bool has_snapshot(const Shoot *shoot, const MachineClass *class) {
    g_autofree char *name = snapshot_name(shoot->namespace, class->fingerprint.hex);
    g_autoptr(Snapshot) snapshot = store_get(shoot->caches->snapshots, shoot->policy.state_namespace, name);
    return snapshot != NULL;
}

void sightings_trim(Shoot *shoot, const char *name, guint kept) {
    guint settled;
    g_autoptr(GPtrArray) sightings = ledger_sightings(&shoot->ledger, name, &settled);
    for (guint i = 0; i + kept < sightings->len; i++)
        if (i < settled ? i + MAX_REVISIONS < sightings->len
                        : !caches_have_machine_with(shoot->caches, sightings->pdata[i]))
            ledger_strike_off(&shoot->ledger, sightings->pdata[i]);
}

static void sight(Shoot *shoot, const MachineClass *class) {
    if (class && !class->stand_in && ledger_sight(&shoot->ledger, class) > MAX_REVISIONS)
        sightings_trim(shoot, class->meta.name, MAX_REVISIONS);
}

/* A replica that does not lead stamps Machines too, and may be the next leader. It keeps only what would be lost. */
void sightings_note(Keeper *keeper, const MachineClass *old, const MachineClass *now) {
    bool leads = loop_leads(keeper->actor->loop);
    if ((!leads && !old) || !keeper_serves(keeper, (now ? now : old)->meta.namespace))
        return;
    g_autoptr(Shoot) shoot = registry_get(keeper->actor->registry, (now ? now : old)->meta.namespace);
    if (leads || !has_snapshot(shoot, old))
        sight(shoot, old);
    if (leads)
        sight(shoot, now);
}

void sightings_review(Keeper *keeper, const char *reason) {
    g_autoptr(GPtrArray) shoots = registry_list(keeper->actor->registry);
    for (guint i = 0; i < shoots->len; i++) {
        Shoot *shoot = shoots->pdata[i];
        g_autoptr(GPtrArray) sightings = ledger_all_sightings(&shoot->ledger);
        for (guint j = 0; j < sightings->len; j++) {
            const MachineClass *class = sightings->pdata[j];
            if (loop_leads(keeper->actor->loop))
                loop_enqueue(&keeper->class, shoot->namespace, class->meta.name, reason);
            else if (has_snapshot(shoot, class) || !caches_have_machine_with(shoot->caches, class))
                ledger_strike_off(&shoot->ledger, class);
        }
    }
}
