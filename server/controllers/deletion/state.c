#include "server/controllers/deletion/state.h"

static Deletion *deletion_ref(Deletion *deletion) {
    g_atomic_ref_count_inc(&deletion->references);
    return deletion;
}

void deletion_unref(Deletion *deletion) {
    if (!g_atomic_ref_count_dec(&deletion->references))
        return;
    object_unref(deletion->machine);
    g_free(deletion->version);
    evictions_clear(&deletion->evictions);
    g_free(deletion);
}

static void init(void *data) {
    Deletions *deletions = data;
    deletions->table = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)deletion_unref);
    deletions->abandoned_nodes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

static void clear(void *data) {
    Deletions *deletions = data;
    g_hash_table_unref(deletions->table);
    g_hash_table_unref(deletions->abandoned_nodes);
}

static bool is_empty(void *data) {
    Deletions *deletions = data;
    HOLD(&deletions->lock);
    return !deletions->may_have_placeholders && !g_hash_table_size(deletions->table);
}

Deletions *deletions_of(Shoot *shoot) {
    static const ShootDataType type = {sizeof(Deletions), init, clear, is_empty};
    return shoot_data(shoot, &type);
}

Deletion *deletions_enter(Shoot *shoot, const Machine *machine, bool *is_new) {
    Deletions *deletions = deletions_of(shoot);
    HOLD(&deletions->lock);
    Deletion *deletion = g_hash_table_lookup(deletions->table, machine->meta.name);
    *is_new = !deletion || !g_str_equal(deletion->machine->meta.uid, machine->meta.uid);
    if (*is_new) {
        deletion = NEW(Deletion, .machine = object_ref(machine), .reason = REASON_WAITING_FOR_MCM);
        deletion->evictions.charge.account = shoot_account(&shoot->client);
        g_atomic_ref_count_init(&deletion->references);
        g_hash_table_insert(deletions->table, g_strdup(machine->meta.name), deletion);
    }
    return deletion_ref(deletion);
}

Deletion *deletions_find(Shoot *shoot, const char *name) {
    Deletions *deletions = deletions_of(shoot);
    HOLD(&deletions->lock);
    Deletion *deletion = g_hash_table_lookup(deletions->table, name);
    return deletion ? deletion_ref(deletion) : NULL;
}

bool deletions_remove(Shoot *shoot, const char *name) {
    Deletions *deletions = deletions_of(shoot);
    HOLD(&deletions->lock);
    return g_hash_table_remove(deletions->table, name);
}

GPtrArray *deletions_list(Shoot *shoot) {
    Deletions *deletions = deletions_of(shoot);
    GPtrArray *list = g_ptr_array_new_with_free_func((GDestroyNotify)deletion_unref);
    HOLD(&deletions->lock);
    EACH_IN_TABLE (Deletion, deletion, deletions->table)
        g_ptr_array_add(list, deletion_ref(deletion));
    return list;
}

void deletions_forget(Shoot *shoot) {
    Deletions *deletions = deletions_of(shoot);
    HOLD(&deletions->lock);
    g_hash_table_remove_all(deletions->table);
}

void deletions_set_abandoned(Shoot *shoot, const Object *node, bool is_abandoned) {
    Deletions *deletions = deletions_of(shoot);
    HOLD(&deletions->lock);
    if (is_abandoned)
        g_hash_table_add(deletions->abandoned_nodes, g_strdup(node->uid));
    else
        g_hash_table_remove(deletions->abandoned_nodes, node->uid);
}

bool deletions_is_abandoned(Shoot *shoot, const Object *node) {
    Deletions *deletions = deletions_of(shoot);
    HOLD(&deletions->lock);
    return g_hash_table_contains(deletions->abandoned_nodes, node->uid);
}
