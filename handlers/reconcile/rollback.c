#include "handlers/reconcile/rollback.h"

bool rollback_choose(const MachineClass *class, const GArray *revisions, gint64 *number, GError **error) {
    const Revision *before = revisions_last(revisions);
    if (before && g_str_equal(before->fingerprint.hex, class->fingerprint.hex))
        before = revisions->len > 1 ? before - 1 : NULL;
    if (!before)
        return fail(error, "MachineClass %s has no earlier revision", class->meta.name);
    *number = before->number;
    if (*class->earlier_fingerprint && !g_str_equal(class->earlier_fingerprint, before->fingerprint.hex))
        return fail(
            error,
            "revision %s is not what MachineClass %s had before its last edit: the history has a gap, or has been "
            "tampered with. Look at it with `history -o wide`, and choose with --to-revision",
            integer_format(*number).text, class->meta.name);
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
