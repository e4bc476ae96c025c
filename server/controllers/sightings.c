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
    if (!now && !old->stand_in)
        ledger_note_loss(&shoot->ledger, old, g_get_monotonic_time());
    if (leads || !has_snapshot(shoot, old))
        sight(shoot, old);
    if (leads)
        sight(shoot, now);
}

/* A loss is kept for a moment in any case, since the Machines' watch can lag behind the classes'. */
void sightings_review_losses(Keeper *keeper, Shoot *shoot, const char *reason) {
    g_autoptr(GPtrArray) lost = ledger_all_lost(&shoot->ledger);
    for (guint i = 0; i < lost->len; i++) {
        const MachineClass *class = lost->pdata[i];
        if (store_count(shoot->caches->machines, BY_CLASS, shoot->namespace, class->meta.name, 1) ||
            caches_have_machine_with(shoot->caches, class))
            loop_enqueue(&keeper->class, shoot->namespace, class->meta.name, reason);
        else
            ledger_forget_loss(&shoot->ledger, class->meta.name, g_get_monotonic_time() - RESYNC_PERIOD / 2);
    }
}

void sightings_review(Keeper *keeper, const char *reason) {
    g_autoptr(GPtrArray) shoots = registry_list(keeper->actor->registry);
    for (guint i = 0; i < shoots->len; i++) {
        Shoot *shoot = shoots->pdata[i];
        sightings_review_losses(keeper, shoot, reason);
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
