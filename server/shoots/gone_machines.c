#include "server/shoots/gone_machines.h"

static void gone_machine_clear(void *data) {
    GoneMachine *gone = data;
    object_unref(gone->machine);
    object_unref(gone->class);
}

void gone_machine_unref(GoneMachine *gone) { g_atomic_rc_box_release_full(gone, gone_machine_clear); }

bool gone_machine_lacks_class(const GoneMachine *gone) { return gone->machine->vm_is_deleted && !gone->class; }

void gone_machines_init(GoneMachines *table) {
    table->by_uid = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)gone_machine_unref);
    for (Recently what = 0; what < RECENTLY_COUNT; what++)
        table->recently[what] = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
}

void gone_machines_add(GoneMachines *table, const GoneMachine *draft) {
    HOLD(&table->lock);
    if (g_hash_table_contains(table->by_uid, draft->machine->meta.uid))
        return;
    object_ref(draft->machine);
    object_ref(draft->class);
    g_hash_table_insert(table->by_uid, (char *)draft->machine->meta.uid,
                        (void *)g_atomic_rc_box_dup(sizeof *draft, draft));
}

void gone_machines_remove(GoneMachines *table, const char *uid) {
    HOLD(&table->lock);
    g_hash_table_remove(table->by_uid, uid);
}

void gone_machines_add_class(GoneMachines *table, const MachineClass *class) {
    HOLD(&table->lock);
    EACH_IN_TABLE (GoneMachine, gone, table->by_uid)
        if (gone_machine_lacks_class(gone) && g_str_equal(gone->machine->class_name, class->meta.name) &&
            g_str_equal(gone->machine->meta.namespace, class->meta.namespace))
            gone->class = object_ref(class);
}

GoneMachine *gone_machines_find(GoneMachines *table, const char *uid) {
    HOLD(&table->lock);
    GoneMachine *gone = g_hash_table_lookup(table->by_uid, uid);
    return gone ? g_atomic_rc_box_acquire(gone) : NULL;
}

GPtrArray *gone_machines_list(GoneMachines *table, const char *namespace) {
    GPtrArray *list = g_ptr_array_new_with_free_func((GDestroyNotify)gone_machine_unref);
    HOLD(&table->lock);
    EACH_IN_TABLE (GoneMachine, gone, table->by_uid)
        if (!namespace || g_str_equal(gone->machine->meta.namespace, namespace))
            g_ptr_array_add(list, g_atomic_rc_box_acquire(gone));
    return list;
}

void gone_machines_note(GoneMachines *table, Recently what, const char *namespace, gint64 until) {
    HOLD(&table->lock);
    g_hash_table_replace(table->recently[what], g_strdup(namespace), g_memdup2(&until, sizeof until));
}

bool gone_machines_was(GoneMachines *table, Recently what, const char *namespace, gint64 now) {
    HOLD(&table->lock);
    const gint64 *until = g_hash_table_lookup(table->recently[what], namespace);
    return until && now < *until;
}

static gboolean is_over(G_GNUC_UNUSED void *namespace, void *until, void *now) {
    return *(gint64 *)until <= *(gint64 *)now;
}

void gone_machines_prune_notes(GoneMachines *table, gint64 now) {
    HOLD(&table->lock);
    for (Recently what = 0; what < RECENTLY_COUNT; what++)
        g_hash_table_foreach_remove(table->recently[what], is_over, &now);
}

void gone_machines_clear(GoneMachines *table) {
    g_clear_pointer(&table->by_uid, g_hash_table_unref);
    for (Recently what = 0; what < RECENTLY_COUNT; what++)
        g_clear_pointer(&table->recently[what], g_hash_table_unref);
}
