#include "server/shoots/deletions.h"

static Deletion *deletion_ref(Deletion *deletion) {
    deletion->references++;
    return deletion;
}

void deletion_unref(Deletion *deletion) {
    if (--deletion->references > 0)
        return;
    object_unref(deletion->machine);
    g_free(deletion->version);
    evictions_clear(&deletion->evictions);
    g_free(deletion);
}

Deletion *deletions_enter(Deletions *deletions, const Machine *machine, bool *is_new) {
    HOLD(&deletions->lock);
    if (!deletions->table)
        deletions->table = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)deletion_unref);
    Deletion *deletion = g_hash_table_lookup(deletions->table, machine->meta.name);
    *is_new = !deletion || !g_str_equal(deletion->machine->meta.uid, machine->meta.uid);
    if (*is_new) {
        deletion = g_new(Deletion, 1);
        *deletion = (Deletion){.references = 1, .machine = object_ref(machine), .reason = REASON_WAITING_FOR_MCM};
        g_hash_table_insert(deletions->table, g_strdup(machine->meta.name), deletion);
    }
    return deletion_ref(deletion);
}

Deletion *deletions_find(Deletions *deletions, const char *name) {
    HOLD(&deletions->lock);
    Deletion *deletion = deletions->table ? g_hash_table_lookup(deletions->table, name) : NULL;
    return deletion ? deletion_ref(deletion) : NULL;
}

bool deletions_remove(Deletions *deletions, const char *name) {
    HOLD(&deletions->lock);
    return deletions->table && g_hash_table_remove(deletions->table, name);
}

bool deletions_are_none(Deletions *deletions) {
    HOLD(&deletions->lock);
    return !deletions->table || g_hash_table_size(deletions->table) == 0;
}

static void collect(G_GNUC_UNUSED void *name, void *deletion, void *list) {
    g_ptr_array_add(list, deletion_ref(deletion));
}

GPtrArray *deletions_list(Deletions *deletions) {
    GPtrArray *list = g_ptr_array_new_with_free_func((GDestroyNotify)deletion_unref);
    HOLD(&deletions->lock);
    if (deletions->table)
        g_hash_table_foreach(deletions->table, collect, list);
    return list;
}

void deletions_clear(Deletions *deletions) {
    HOLD(&deletions->lock);
    g_clear_pointer(&deletions->table, g_hash_table_unref);
}
