#include "server/controllers/records/losses.h"

#include "handlers/records/records.h"
#include "server/controllers/class/tracker.h"
#include "server/shoots/records.h"

#define MIGRATION_LASTS MINUTE

#define SHOOT_LINGERS RESYNC_PERIOD /* longer than a watch can lag */

static GoneMachines *table_of(Loop *loop) { return &loop->registry->gone; }

void losses_note_shoot_gone(Loop *loop, const Shoot *shoot) {
    if (!shoot_observes(shoot) && !shoot->is_migrating)
        gone_machines_note(table_of(loop), RECENTLY_ENFORCED, shoot->namespace, g_get_monotonic_time() + SHOOT_LINGERS);
}

/* Machines that went within the last minute count as migrated too. */
static void note_migration(Loop *loop, const char *namespace) {
    gint64 now = g_get_monotonic_time();
    gone_machines_note(table_of(loop), RECENTLY_MIGRATING, namespace, now + MIGRATION_LASTS);
    EACH_OF (const GoneMachine, gone, gone_machines_list(table_of(loop), namespace))
        if (gone->noted_at > now - MIGRATION_LASTS && records_may_have_migrated(gone->machine))
            gone_machines_remove(table_of(loop), gone->machine->meta.uid);
}

static bool is_migrating(Loop *loop, const Shoot *shoot, const Machine *machine) {
    if (shoot->is_migrating || records_shows_migration(machine, loop->policy))
        return !machine->vm_is_deleted;
    return records_may_have_migrated(machine) &&
           gone_machines_was(table_of(loop), RECENTLY_MIGRATING, shoot->namespace, g_get_monotonic_time());
}

static void note(Loop *loop, const Machine *machine, bool missed_states) {
    const char *namespace = machine->meta.namespace;
    gint64 now = g_get_monotonic_time();
    bool is_served = registry_serves(loop->registry, namespace);
    if (!is_served && !gone_machines_was(table_of(loop), RECENTLY_ENFORCED, namespace, now))
        return;
    g_autoptr(Shoot) shoot = registry_get(loop->registry, namespace);
    g_autoptr(MachineClass) class = store_get(loop->caches->classes, namespace, machine->class_name);
    if (!class)
        class = class_tracker_lost(shoot, machine->class_name);
    g_autoptr(Machine) user = caches_find_vm_user(loop->caches, namespace, machine->provider_id);
    if ((user && !g_str_equal(user->meta.uid, machine->meta.uid)) || is_migrating(loop, shoot, machine) ||
        !records_may_be_due(&(GoneFacts){.machine = machine, .class = class}))
        return;
    /* The leader reads the record live, since it may have cancelled a release a moment ago. */
    g_autoptr(GPtrArray) records = shoot_records_cached(&shoot->client, RECORDS_BY_VM, machine->provider_id);
    if (loop_leads(loop) || !records->len)
        gone_machines_add(table_of(loop), &(GoneMachine){.machine = (Machine *)machine,
                                                         .class = class,
                                                         .missed_states = missed_states,
                                                         .was_enforced = !is_served || !shoot_observes(shoot),
                                                         .noted_at = now});
}

/* A Machine whose VM MCM has deleted was noted then, with the class that MCM used. */
void losses_note_deletion(Loop *loop, const Machine *last) {
    if (!last->vm_is_deleted)
        note(loop, last, false);
}

static void note_vm_in_use(Loop *loop, const Machine *machine) {
    EACH_OF (const GoneMachine, gone, gone_machines_list(table_of(loop), machine->meta.namespace))
        if (records_vm_is_used_by(gone->machine->provider_id, machine))
            gone_machines_remove(table_of(loop), gone->machine->meta.uid);
}

void losses_note_change(Loop *loop, const Machine *old, const Machine *now) {
    bool is_same = old && now && !TEXT_DIFFERS(meta.uid);
    if (old && !is_same && !old->vm_is_deleted)
        note(loop, old, true);
    if (!now)
        return;
    if (!is_same) /* a restore of etcd brings Machines back under their old UIDs */
        gone_machines_remove(table_of(loop), now->meta.uid);
    if (records_shows_migration(now, loop->policy))
        note_migration(loop, now->meta.namespace);
    if (now->vm_is_deleted && !(is_same && old->vm_is_deleted)) {
        gone_machines_add_finished(table_of(loop), now, g_get_monotonic_time());
        note(loop, now, false);
    }
    if (records_begins_to_use_vm(old, now))
        note_vm_in_use(loop, now);
}

GPtrArray *losses_note_class_move(Loop *loop, const MachineClass *class) {
    GPtrArray *finished = gone_machines_finished_with(table_of(loop), class);
    EACH (const GoneMachine, gone, finished)
        note(loop, gone->machine, false);
    return finished;
}
