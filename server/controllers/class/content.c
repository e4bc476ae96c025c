#include "server/controllers/class/content.h"

#include "handlers/class/created.h"
#include "server/controllers/class/tracker.h"

static bool read_carried(ShootClient *client, const Machine *machine, ReadOptions options, Snapshot **found,
                         GError **error) {
    const Query *query = QUERY(KIND_MACHINE, client->namespace, machine->meta.name, .parse = snapshot_parse_carried);
    options.live = false;
    bool got = shoot_get(client, query, options, found, error);
    if (*found && !snapshot_content_is_sound((*found)->content, machine->class_fingerprint))
        g_clear_pointer(found, object_unref);
    return got;
}

static bool read_snapshot(ShootClient *client, const char *fingerprint, ReadOptions options, Snapshot **found,
                          GError **error) {
    g_autofree char *name = snapshot_name(client->namespace, fingerprint);
    const Query *query = QUERY(KIND_SNAPSHOT, client->policy.state_namespace, name, .parse = snapshot_parse_fully);
    /* A sound one cannot be stale, since its name is the hash of its content. */
    ReadOptions any = {false, options.not_before - (options.live ? LIVE_READS_KEPT : 0), options.log};
    bool got = shoot_get(client, query, any, found, error);
    if (!got || !options.live || (*found && (*found)->state == SNAPSHOT_SOUND))
        return got;
    g_clear_pointer(found, object_unref);
    return shoot_get(client, query, options, found, error);
}

bool content_read_sound(ShootClient *client, const char *fingerprint, ReadOptions options, Snapshot **found,
                        GError **error) {
    bool got = !*fingerprint || read_snapshot(client, fingerprint, options, found, error);
    if (*found && (*found)->state != SNAPSHOT_SOUND)
        g_clear_pointer(found, object_unref);
    return got;
}

bool content_find(ShootClient *client, Shoot *shoot, const Machine *machine, ReadOptions options, Snapshot **found,
                  GError **error) {
    g_autoptr(MachineClass) remembered = shoot ? class_tracker_find(shoot, machine) : NULL;
    *found = remembered ? snapshot_of_content(remembered->content) : NULL;
    if (*found || !*machine->class_fingerprint)
        return true;
    if (!read_snapshot(client, machine->class_fingerprint, options, found, error))
        return false;
    if (!machine->carries_content || (*found && (*found)->state == SNAPSHOT_SOUND))
        return true;
    g_clear_pointer(found, object_unref);
    return read_carried(client, machine, options, found, error);
}

bool content_of_vm(ShootClient *client, const Machine *machine, const MachineClass *class, ReadOptions options,
                   Snapshot **found, GError **error) {
    const char *created = created_fingerprint(machine, class);
    bool class_has_it = class && g_str_equal(class->fingerprint.hex, created);
    if (!content_read_sound(client, class_has_it ? "" : created, options, found, error))
        return false;
    if (!*found && class)
        *found = snapshot_of_content(class->content);
    return *found || content_read_sound(client, machine->class_fingerprint, options, found, error);
}
