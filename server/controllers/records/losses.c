#include "server/controllers/records/losses.h"

#include "handlers/records/records.h"
#include "server/controllers/class/tracker.h"
#include "server/shoots/records.h"

#define MIGRATION_LASTS MINUTE

static GoneMachines *table_of(Loop *loop) { return &loop->registry->gone; }

void losses_note_shoot_gone(Loop *loop, const Shoot *shoot) {
    if (!shoot_observes(shoot) && !shoot->is_migrating)
        gone_machines_note(table_of(loop), RECENTLY_ENFORCED, shoot->namespace,
                           g_get_monotonic_time() + LONGEST_WATCH_LAG);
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

/* `used` is the class that MCM may have used. NULL stands for the one in the cache. */
static void note(Loop *loop, const Machine *machine, const MachineClass *used, bool missed_states) {
    const char *namespace = machine->meta.namespace;
    gint64 now = g_get_monotonic_time();
    bool is_served = registry_serves(loop->registry, namespace);
    if (!is_served && !gone_machines_was(table_of(loop), RECENTLY_ENFORCED, namespace, now))
        return;
    g_autoptr(Shoot) shoot = registry_get(loop->registry, namespace);
    g_autoptr(MachineClass) class =
        used ? object_ref(used) : store_get(loop->caches->classes, namespace, machine->class_name);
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
        note(loop, last, NULL, false);
}

static void note_vm_in_use(Loop *loop, const Machine *machine) {
    EACH_OF (const GoneMachine, gone, gone_machines_list(table_of(loop), machine->meta.namespace))
        if (records_vm_is_used_by(gone->machine->provider_id, machine))
            gone_machines_remove(table_of(loop), gone->machine->meta.uid);
}

/* MCM asked its provider at some time between the Machine's earlier state and this one. */
static void note_vm_deleted(Loop *loop, const Object *earlier, const Machine *machine) {
    ClassMoves *moves = &loop->registry->class_moves;
    class_moves_add_finished(moves, machine, g_get_monotonic_time());
    note(loop, machine, NULL, false);
    g_autoptr(MachineClass) left = class_moves_find_left(moves, machine, earlier);
    if (left)
        note(loop, machine, left, false);
}

void losses_note_change(Loop *loop, const Machine *old, const Machine *now) {
    bool is_same = old && now && !TEXT_DIFFERS(meta.uid);
    if (old && !is_same && !old->vm_is_deleted)
        note(loop, old, NULL, true);
    if (!now)
        return;
    if (!is_same) /* a restore of etcd brings Machines back under their old UIDs */
        gone_machines_remove(table_of(loop), now->meta.uid);
    if (records_shows_migration(now, loop->policy))
        note_migration(loop, now->meta.namespace);
    if (now->vm_is_deleted && !(is_same && old->vm_is_deleted))
        note_vm_deleted(loop, is_same ? &old->meta : NULL, now);
    if (records_begins_to_use_vm(old, now))
        note_vm_in_use(loop, now);
}

static MachineClass *find_predecessor(Loop *loop, const MachineClass *class) {
    g_autoptr(Shoot) shoot = registry_find(loop->registry, class->meta.namespace);
    return shoot ? class_tracker_lost(shoot, class->meta.name) : NULL;
}

GPtrArray *losses_note_class(Loop *loop, const MachineClass *old, const MachineClass *now) {
    ClassMoves *moves = &loop->registry->class_moves;
    if (!old) /* a stand-in is deleted with its last Machine, and so before that record is decided */
        gone_machines_add_class(table_of(loop), now);
    g_autoptr(MachineClass) before = old ? object_ref(old) : find_predecessor(loop, now);
    if (!before || !location_differs(before->location, now->location))
        return views_new();
    class_moves_add(moves, before, now, g_get_monotonic_time());
    GPtrArray *finished = class_moves_list_finished(moves, store_is_replacing(loop->caches->classes) ? before : now);
    EACH (const Machine, machine, finished)
        note(loop, machine, now, false);
    return finished;
}
