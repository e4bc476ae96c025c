/* Deletes a shoot's old snapshots that no class, Machine, history or record refers to. */
#include "handlers/reconcile/sweep.h"
#include "server/controllers/keeper.h"
#include "server/shoots/shoot_records.h"

typedef struct {
    References *references;
    const Policy *policy;
} Census;

static void note_user(void *data, void *view) {
    Census *census = data;
    sweep_note_user(census->references, view, census->policy);
    object_unref(view);
}

/* Takes `users`. */
static void note_users(Census *census, GPtrArray *users) {
    for (guint i = 0; i < users->len; i++)
        sweep_note_user(census->references, users->pdata[i], census->policy);
    g_ptr_array_unref(users);
}

/* In the order in which a fingerprint is passed on, so that none slips through between two of them. */
static bool count_live(Census *census, Shoot *shoot, GError **error) {
    g_autofree char *selector = g_strconcat(HISTORY_SELECTOR "," LABEL_NAMESPACE "=", shoot->namespace, NULL);
    const Query users[] = {*QUERY(KIND_MACHINE_CLASS, shoot->namespace), *QUERY(KIND_MACHINE, shoot->namespace),
                           *QUERY(KIND_HISTORY, shoot->policy.state_namespace, .labels = selector)};
    for (size_t i = 0; i < G_N_ELEMENTS(users); i++)
        if (!kube_list_each(shoot->control, &users[i], note_user, census, NULL, error))
            return false;
    GPtrArray *records = shoot_records_list(shoot, &(Look){.live = true, .not_before = g_get_monotonic_time()}, error);
    if (records)
        note_users(census, records);
    return records != NULL;
}

static void note_gone_machines(Census *census, Keeper *keeper, const Shoot *shoot) {
    g_autoptr(GPtrArray) all = gone_machines_list(&keeper->actor->registry->gone, shoot->namespace);
    for (guint i = 0; i < all->len; i++)
        sweep_note_user(census->references, &((const GoneMachine *)all->pdata[i])->machine->meta, census->policy);
}

static bool remove_snapshots(Keeper *keeper, Shoot *shoot, GPtrArray *due, References *references, Work *work,
                             GError **error) {
    bool all_removed = true;
    for (guint i = 0; i < due->len; i++) {
        if (sweep_is_referred_to(references, due->pdata[i]))
            continue;
        g_auto(Plan) plan = {0};
        plan_step(&plan, write_delete(due->pdata[i]));
        plan_because(&plan, REASON_SNAPSHOT_REMOVED, "Deleting it: no class, Machine, history or record refers to it");
        all_removed &= actor_apply(keeper->actor, shoot, due->pdata[i], &plan, work, all_removed ? error : NULL);
    }
    return all_removed;
}

bool snapshot_sweep_reconcile(void *data, Work *work, GError **error) {
    Keeper *keeper = data;
    const Caches *caches = keeper->caches;
    if (!caches_know_history(caches))
        return true;
    g_autoptr(Shoot) shoot = registry_get(keeper->actor->registry, work->namespace);
    g_autoptr(GHashTable) references = sweep_references_new();
    Census census = {references, &shoot->policy};
    note_users(&census, store_in(caches->classes, shoot->namespace));
    note_users(&census, store_in(caches->machines, shoot->namespace));
    note_gone_machines(&census, keeper, shoot);
    note_users(&census, shoot_records_cached(shoot, RECORDS_BY_NAMESPACE, shoot->namespace));
    note_users(&census, ledger_all_sightings(&shoot->ledger));
    note_users(&census,
               store_find(caches->histories, HISTORIES_BY_NAMESPACE, shoot->policy.state_namespace, shoot->namespace));

    g_autoptr(GPtrArray) snapshots =
        store_find_prefix(caches->snapshots, SNAPSHOTS_BY_SHELF, shoot->policy.state_namespace,
                          snapshot_shelf(shoot->namespace, "").text);
    gint64 now = g_get_real_time(), recheck_at;
    g_autoptr(GPtrArray) due = sweep_pick_snapshots(snapshots, references, &shoot->policy, now, &recheck_at);
    if (recheck_at)
        work_again_in(work, recheck_at - now);
    if (due->len && !count_live(&census, shoot, error))
        return false;
    return remove_snapshots(keeper, shoot, due, references, work, error);
}
