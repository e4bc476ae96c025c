#include "server/shoots/content.h"

#include "handlers/reconcile/created.h"

static Snapshot *find_in_memory(Shoot *shoot, const Machine *machine) {
    guint settled;
    g_autoptr(GPtrArray) sightings = ledger_sightings(&shoot->ledger, machine_own_class(machine), &settled);
    for (guint i = 0; i < sightings->len; i++) {
        const MachineClass *class = sightings->pdata[i];
        if (g_str_equal(class->fingerprint.hex, machine->class_fingerprint))
            return snapshot_of_content(class->content);
    }
    g_autoptr(MachineClass) lost = ledger_lost(&shoot->ledger, machine_own_class(machine));
    bool is_its =
        lost && (!*machine->class_fingerprint || g_str_equal(lost->fingerprint.hex, machine->class_fingerprint));
    return is_its ? snapshot_of_content(lost->content) : NULL;
}

static bool read_carried(Shoot *shoot, const Machine *machine, Look *look, Snapshot **found, GError **error) {
    Look any = {.not_before = look->not_before};
    bool got =
        shoot_get(shoot, QUERY(KIND_MACHINE, shoot->namespace, machine->meta.name, .parse = snapshot_parse_carried),
                  &any, found, error);
    look->requested |= any.requested;
    if (*found && !snapshot_content_is_sound((*found)->content, machine->class_fingerprint))
        g_clear_pointer(found, object_unref);
    return got;
}

static bool read_snapshot(Shoot *shoot, const char *fingerprint, Look *look, Snapshot **found, GError **error) {
    g_autofree char *name = snapshot_name(shoot->namespace, fingerprint);
    const Query *query = QUERY(KIND_SNAPSHOT, shoot->policy.state_namespace, name, .parse = snapshot_parse_fully);
    /* A sound one cannot be stale, since its name is the hash of its content. */
    Look any = {.not_before = look->not_before - (look->live ? READINGS_KEPT : 0)};
    bool got = shoot_get(shoot, query, &any, found, error);
    look->requested |= any.requested;
    if (!got || !look->live || (*found && (*found)->state == SNAPSHOT_SOUND))
        return got;
    g_clear_pointer(found, object_unref);
    return shoot_get(shoot, query, look, found, error);
}

bool content_read_sound(Shoot *shoot, const char *fingerprint, Look *look, Snapshot **found, GError **error) {
    bool got = !*fingerprint || read_snapshot(shoot, fingerprint, look, found, error);
    if (*found && (*found)->state != SNAPSHOT_SOUND)
        g_clear_pointer(found, object_unref);
    return got;
}

bool content_find(Shoot *shoot, const Machine *machine, Look *look, Snapshot **found, GError **error) {
    *found = find_in_memory(shoot, machine);
    if (*found || !*machine->class_fingerprint)
        return true;
    if (!read_snapshot(shoot, machine->class_fingerprint, look, found, error))
        return false;
    if (!machine->carries_content || (*found && (*found)->state == SNAPSHOT_SOUND))
        return true;
    g_clear_pointer(found, object_unref);
    return read_carried(shoot, machine, look, found, error);
}

bool content_of_vm(Shoot *shoot, const Machine *machine, const MachineClass *class, Look *look, Snapshot **found,
                   GError **error) {
    const char *created = created_fingerprint(machine, class);
    bool class_has_it = class && g_str_equal(class->fingerprint.hex, created);
    if (!content_read_sound(shoot, class_has_it ? "" : created, look, found, error))
        return false;
    if (!*found && class)
        *found = snapshot_of_content(class->content);
    return *found || content_read_sound(shoot, machine->class_fingerprint, look, found, error);
}
