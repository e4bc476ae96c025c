#include "handlers/class/rollback.h"

static bool is_vouched_for(const Revision *revision, const MachineClass *class, GPtrArray *machines) {
    const char *wanted = revision->fingerprint.hex;
    if (*class->earlier_fingerprint)
        return g_str_equal(class->earlier_fingerprint, wanted);
    EACH (const Machine, machine, machines)
        if (g_str_equal(machine->class_uid, class->meta.uid) &&
            (g_str_equal(machine->class_fingerprint, wanted) || g_str_equal(machine->earlier_fingerprint, wanted)))
            return true;
    return false;
}

bool rollback_choose(const MachineClass *class, const GArray *revisions, GPtrArray *machines, gint64 *number,
                     GError **error) {
    const Revision *before = revisions_last(revisions);
    if (before && g_str_equal(before->fingerprint.hex, class->fingerprint.hex))
        before = revisions->len > 1 ? before - 1 : NULL;
    if (!before)
        return fail(error, "MachineClass %s has no earlier revision", class->meta.name);
    *number = before->number;
    if (!is_vouched_for(before, class, machines))
        return fail(
            error,
            "neither MachineClass %s nor its Machines confirm that revision %s came before, and a history can be "
            "tampered with. Read `history -o wide`, then pass --to-revision",
            class->meta.name, integer_format(*number).text);
    return true;
}

Write *rollback_write(const MachineClass *class, Json content) {
    Write *write = write_operations(&class->meta);
    JSON_EACH (member, json_trusted(class->content)) {
        g_autofree char *key = json_string(member.key);
        write_add_operation(write, "remove", KEYS(key), NULL);
    }
    JSON_EACH (member, content) {
        g_autofree char *key = json_string(member.key);
        write_add_operation(write, "add", KEYS(key), json_new_raw(member.value));
    }
    return write;
}
