#include "handlers/class/snapshot_sweep.h"

#include "handlers/objects/record.h"

References *sweep_references_new(void) { return g_hash_table_new(NULL, NULL); }

/* NOLINTNEXTLINE(performance-no-int-to-ptr): the set holds numbers */
static void *as_key(ShortHash hash) { return GSIZE_TO_POINTER(hash); }

static void note_hash(References *references, const char *hex) {
    if (*hex)
        g_hash_table_add(references, as_key(hash_shorten(hex)));
}

/* What a newer format refers to cannot be read, so it keeps all snapshots of its class. */
static void note_history(References *references, const History *history) {
    for (size_t i = 0; i < history->count; i++)
        g_hash_table_add(references, as_key(history->fingerprints[i]));
    if (history->has_newer_format)
        note_hash(references, history->class_key);
}

void sweep_note_user(References *references, const Object *user, const Policy *policy) {
    const char *namespace = user->kind == KIND_HISTORY  ? ((const History *)user)->class_namespace
                            : user->kind == KIND_RECORD ? ((const Record *)user)->machine_namespace
                                                        : user->namespace;
    if (!g_str_equal(namespace, policy->namespace))
        return;
    if (user->kind == KIND_HISTORY) {
        note_history(references, (const History *)user);
    } else if (user->kind == KIND_RECORD) {
        note_hash(references, ((const Record *)user)->fingerprint);
        note_hash(references, ((const Record *)user)->created_fingerprint);
    } else if (user->kind == KIND_MACHINE) {
        note_hash(references, ((const Machine *)user)->class_fingerprint);
        note_hash(references, ((const Machine *)user)->earlier_fingerprint);
        note_hash(references, ((const Machine *)user)->created_fingerprint);
    } else if (!((const MachineClass *)user)->stand_in) {
        note_hash(references, ((const MachineClass *)user)->fingerprint.hex);
    }
}

bool sweep_is_referred_to(References *references, const Snapshot *snapshot) {
    return g_hash_table_contains(references, as_key(hash_shorten(snapshot_fingerprint(snapshot).hex))) ||
           g_hash_table_contains(references, as_key(hash_shorten(snapshot_class_key(snapshot))));
}

static int by_class_newest_first(const void *a, const void *b) {
    const Snapshot *left = *(const Snapshot *const *)a, *right = *(const Snapshot *const *)b;
    int order = g_strcmp0(snapshot_class_key(left), snapshot_class_key(right));
    return order ? order : object_is_newer(&right->meta, &left->meta) - object_is_newer(&left->meta, &right->meta);
}

GPtrArray *sweep_pick_snapshots(GPtrArray *snapshots, References *references, const Policy *policy, gint64 now,
                                gint64 *recheck_at) {
    g_autoptr(GPtrArray) loose = g_ptr_array_new();
    EACH (Snapshot, snapshot, snapshots)
        if (snapshot->state != SNAPSHOT_NEWER_FORMAT &&
            g_str_equal(snapshot_class_namespace(snapshot), policy->namespace) &&
            !sweep_is_referred_to(references, snapshot))
            g_ptr_array_add(loose, snapshot);
    g_ptr_array_sort(loose, by_class_newest_first);
    GPtrArray *due = g_ptr_array_new();
    *recheck_at = 0;
    for (guint i = 0; i < loose->len; i++) {
        Snapshot *snapshot = loose->pdata[i];
        bool is_surplus =
            i >= MAX_LOOSE_SNAPSHOTS &&
            g_str_equal(snapshot_class_key(snapshot), snapshot_class_key(loose->pdata[i - MAX_LOOSE_SNAPSHOTS]));
        gint64 expiry =
            snapshot->meta.created_at + MIN(policy->history_retention, is_surplus ? SURPLUS_RETENTION : G_MAXINT64);
        if (now >= expiry)
            g_ptr_array_add(due, snapshot);
        else if (!*recheck_at || expiry < *recheck_at)
            *recheck_at = expiry;
    }
    return due;
}
