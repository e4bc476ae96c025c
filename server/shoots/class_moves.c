#include "server/shoots/class_moves.h"

typedef struct {
    Object *view;       /* the Machine, or the class before its move */
    MachineClass *next; /* the class after its move */
    gint64 noted_at;
} Entry;

static void entry_free(void *data) {
    Entry *entry = data;
    object_unref(entry->view);
    object_unref(entry->next);
    g_free(entry);
}

static char *key_of(const char *namespace, const char *name) { return g_strconcat(namespace, "/", name, NULL); }

void class_moves_init(ClassMoves *table) {
    table->moves = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, entry_free);
    table->finished = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, entry_free);
}

void class_moves_clear(ClassMoves *table) {
    g_clear_pointer(&table->moves, g_hash_table_unref);
    g_clear_pointer(&table->finished, g_hash_table_unref);
}

/* The last move is enough: a VM is at one location, so the class missed it either before that move or after. */
void class_moves_add(ClassMoves *table, const MachineClass *from, const MachineClass *to, gint64 now) {
    HOLD(&table->lock);
    g_hash_table_replace(table->moves, key_of(to->meta.namespace, to->meta.name),
                         NEW(Entry, object_ref(from), object_ref(to), now));
}

void class_moves_add_finished(ClassMoves *table, const Machine *machine, gint64 now) {
    HOLD(&table->lock);
    g_hash_table_replace(table->finished, (char *)machine->meta.uid, NEW(Entry, object_ref(machine), .noted_at = now));
}

static gboolean is_old(G_GNUC_UNUSED void *key, void *entry, void *now) {
    return ((Entry *)entry)->noted_at + LONGEST_WATCH_LAG <= *(gint64 *)now;
}

void class_moves_prune(ClassMoves *table, gint64 now) {
    HOLD(&table->lock);
    g_hash_table_foreach_remove(table->moves, is_old, &now);
    g_hash_table_foreach_remove(table->finished, is_old, &now);
}

MachineClass *class_moves_find_left(ClassMoves *table, const Machine *machine, const Object *since) {
    g_autofree char *key = key_of(machine->meta.namespace, machine->class_name);
    HOLD(&table->lock);
    const Entry *move = g_hash_table_lookup(table->moves, key);
    return move && (!since || object_is_newer(&move->next->meta, since)) ? object_ref(move->view) : NULL;
}

GPtrArray *class_moves_list_finished(ClassMoves *table, const MachineClass *since) {
    GPtrArray *machines = views_new();
    HOLD(&table->lock);
    EACH_IN_TABLE (const Entry, entry, table->finished) {
        const Machine *machine = (const Machine *)entry->view;
        if (g_str_equal(machine->class_name, since->meta.name) &&
            g_str_equal(machine->meta.namespace, since->meta.namespace) && object_is_newer(entry->view, &since->meta))
            g_ptr_array_add(machines, object_ref(machine));
    }
    return machines;
}
