/* Notes which Machines may be owed a record, before the caches forget them and their classes. */
#include "handlers/reconcile/records.h"
#include "server/controllers/records.h"
#include "server/shoots/shoot_records.h"

/* gardenlet lets go of all Machines at once, and only those that are not deleting show that it is a migration. */
#define RECORD_DELAY SECOND
#define MIGRATION_LASTS MINUTE

#define SHOOT_LINGERS RESYNC_PERIOD /* longer than a watch can lag */
#define KEPT_FOR_NEXT_LEADER HOUR

static GoneMachines *table_of(const Keeper *keeper) { return &keeper->actor->registry->gone; }

static void enqueue(const Keeper *keeper, const Machine *machine, const char *reason) {
    const Controller *records = &keeper->records;
    loop_enqueue_job(records,
                     &(Job){machine->meta.uid, {records->lane, machine->meta.namespace, records->name}, RECORD_DELAY},
                     reason);
}

void records_note_shoot_gone(Keeper *keeper, const Shoot *shoot) {
    if (!shoot->policy.observe && !shoot->is_migrating)
        gone_machines_note(table_of(keeper), LATELY_ENFORCED, shoot->namespace, g_get_monotonic_time() + SHOOT_LINGERS);
}

/* Takes what has only just been noted for a part of it. */
static void note_migration(Keeper *keeper, const char *namespace) {
    gint64 now = g_get_monotonic_time();
    gone_machines_note(table_of(keeper), LATELY_MIGRATING, namespace, now + MIGRATION_LASTS);
    g_autoptr(GPtrArray) all = gone_machines_list(table_of(keeper), namespace);
    for (guint i = 0; i < all->len; i++) {
        const GoneMachine *gone = all->pdata[i];
        if (gone->noted_at > now - MIGRATION_LASTS && records_may_have_migrated(gone->machine))
            gone_machines_remove(table_of(keeper), gone->machine->meta.uid);
    }
}

static bool is_migrating(const Keeper *keeper, const Shoot *shoot, const Machine *machine) {
    if (shoot->is_migrating || records_shows_migration(machine, &shoot->policy))
        return !machine->vm_is_deleted;
    return records_may_have_migrated(machine) &&
           gone_machines_was(table_of(keeper), LATELY_MIGRATING, shoot->namespace, g_get_monotonic_time());
}

static void note(Keeper *keeper, const Machine *machine, bool missed_states) {
    const char *namespace = machine->meta.namespace;
    gint64 now = g_get_monotonic_time();
    bool is_served = keeper_serves(keeper, namespace);
    if (!is_served && !gone_machines_was(table_of(keeper), LATELY_ENFORCED, namespace, now))
        return;
    g_autoptr(Shoot) shoot = registry_get(keeper->actor->registry, namespace);
    g_autoptr(MachineClass) class = store_get(keeper->caches->classes, namespace, machine->class_name);
    if (!class)
        class = ledger_lost(&shoot->ledger, machine->class_name);
    g_autoptr(Machine) user = caches_find_vm_user(keeper->caches, namespace, machine->provider_id);
    if ((user && !g_str_equal(user->meta.uid, machine->meta.uid)) || is_migrating(keeper, shoot, machine) ||
        !records_may_be_due(&(GoneFacts){.machine = machine, .class = class}))
        return;
    /* The leader reads the record live, since it may have cancelled a release a moment ago. */
    g_autoptr(GPtrArray) records = shoot_records_cached(shoot, RECORDS_BY_VM, machine->provider_id);
    if (loop_leads(keeper->actor->loop) || !records->len)
        gone_machines_add(table_of(keeper), &(GoneMachine){.machine = (Machine *)machine,
                                                           .class = class,
                                                           .missed_states = missed_states,
                                                           .was_enforced = !is_served || !shoot->policy.observe,
                                                           .noted_at = now});
}

static void note_loss(Keeper *keeper, const Machine *machine, bool missed_states) {
    if (!machine->vm_is_deleted) /* else it was noted with the class that MCM used */
        note(keeper, machine, missed_states);
    g_autoptr(GoneMachine) gone = gone_machines_find(table_of(keeper), machine->meta.uid);
    if (gone)
        enqueue(keeper, machine, "gone");
}

void records_on_machine_deleted(void *keeper, const void *last) { note_loss(keeper, last, false); }

static void note_vm_in_use(Keeper *keeper, const Machine *machine) {
    const char *namespace = machine->meta.namespace;
    g_autoptr(GPtrArray) all = gone_machines_list(table_of(keeper), namespace);
    for (guint i = 0; i < all->len; i++) {
        const Machine *gone = ((const GoneMachine *)all->pdata[i])->machine;
        if (records_vm_is_used_by(gone->provider_id, machine))
            gone_machines_remove(table_of(keeper), gone->meta.uid);
    }
    g_autoptr(Shoot) shoot = keeper_serves(keeper, namespace) ? registry_get(keeper->actor->registry, namespace) : NULL;
    g_autoptr(GPtrArray) records = shoot ? shoot_records_cached(shoot, RECORDS_BY_VM, machine->provider_id) : NULL;
    if (records && records->len)
        keeper_request_sweep(&keeper->record_sweep, namespace, "vm-in-use");
}

void records_on_machine(Keeper *keeper, const Machine *old, const Machine *now) {
    bool is_same = old && now && g_str_equal(old->meta.uid, now->meta.uid);
    if (old && !is_same)
        note_loss(keeper, old, true);
    if (!now)
        return;
    if (!is_same) /* a restore of etcd brings Machines back under their old UIDs */
        gone_machines_remove(table_of(keeper), now->meta.uid);
    if (records_shows_migration(now, &keeper->clusters->policy))
        note_migration(keeper, now->meta.namespace);
    if (now->vm_is_deleted && !(is_same && old->vm_is_deleted))
        note(keeper, now, false);
    if (records_vm_is_used_by(now->provider_id, now) && !(is_same && records_vm_is_used_by(now->provider_id, old)))
        note_vm_in_use(keeper, now);
}

static void request_sweep_if_in_use(Keeper *keeper, const Record *record, const char *reason) {
    g_autoptr(Machine) user = caches_find_vm_user(keeper->caches, record->machine_namespace, record->provider_id);
    if (user)
        keeper_request_sweep(&keeper->record_sweep, record->machine_namespace, reason);
}

/* Deleting the record of a VM that has no Machine says that the VM may go, although its Node is still there. */
static void note_deleted_record(Keeper *keeper, Shoot *shoot, const Record *record) {
    bool has_machine = store_count(keeper->caches->machines, BY_VM, shoot->namespace, record->provider_id, 1) > 0;
    g_autoptr(Node) node =
        shoot->nodes && !has_machine ? shoot_find_node(shoot->nodes, record->provider_id, record->machine) : NULL;
    if (node)
        given_up_nodes_add(&shoot->given_up_nodes, &node->meta);
    if (!has_machine)
        keeper_enqueue_deletions(keeper, shoot, "record");
    if (*record->fingerprint)
        keeper_request_sweep(&keeper->snapshot_sweep, shoot->namespace, "record");
}

void records_on_record(Keeper *keeper, const Record *old, const Record *now) {
    const Record *record = now ? now : old;
    g_autoptr(GoneMachine) gone = gone_machines_find(table_of(keeper), record->machine_uid);
    if (gone && (gone->is_stored || !loop_leads(keeper->actor->loop)))
        gone_machines_remove(table_of(keeper), record->machine_uid);
    if (!text_is_object_name(record->machine_namespace) || !keeper_serves(keeper, record->machine_namespace))
        return;
    if (now) {
        request_sweep_if_in_use(keeper, now, "record");
        return;
    }
    g_autoptr(Shoot) shoot = registry_get(keeper->actor->registry, record->machine_namespace);
    note_deleted_record(keeper, shoot, old);
}

void records_enqueue_all(void *data, const char *reason) {
    Keeper *keeper = data;
    gint64 now = g_get_monotonic_time();
    gone_machines_prune_notes(table_of(keeper), now);
    g_autoptr(GPtrArray) all = gone_machines_list(table_of(keeper), NULL);
    for (guint i = 0; i < all->len; i++) {
        const GoneMachine *gone = all->pdata[i];
        if (gone->is_stored || (!loop_leads(keeper->actor->loop) && gone->noted_at < now - KEPT_FOR_NEXT_LEADER))
            gone_machines_remove(table_of(keeper), gone->machine->meta.uid);
        else
            enqueue(keeper, gone->machine, reason);
    }
    Store *const caches[] = {keeper->caches->records, keeper->caches->old_records};
    for (size_t i = 0; i < G_N_ELEMENTS(caches) && caches[i]; i++) {
        g_autoptr(GPtrArray) records = store_all(caches[i]);
        for (guint j = 0; j < records->len; j++)
            request_sweep_if_in_use(keeper, records->pdata[j], reason);
    }
}
