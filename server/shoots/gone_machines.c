#include "server/shoots/gone_machines.h"

#define FINISHED_ARE_KEPT (10 * MINUTE) /* longer than a watch can lag */

static void gone_machine_clear(void *data) {
    GoneMachine *gone = data;
    object_unref(gone->machine);
    object_unref(gone->class);
}

void gone_machine_unref(GoneMachine *gone) { g_atomic_rc_box_release_full(gone, gone_machine_clear); }

bool gone_machine_lacks_class(const GoneMachine *gone) { return gone->machine->vm_is_deleted && !gone->class; }

void gone_machines_init(GoneMachines *table) {
    table->by_uid = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)gone_machine_unref);
    table->finished = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)gone_machine_unref);
    for (Recently what = 0; what < RECENTLY_COUNT; what++)
        table->recently[what] = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
}

static void insert_once(GHashTable *by_uid, const GoneMachine *draft) {
    if (g_hash_table_contains(by_uid, draft->machine->meta.uid))
        return;
    object_ref(draft->machine);
    object_ref(draft->class);
    g_hash_table_insert(by_uid, (char *)draft->machine->meta.uid, (void *)g_atomic_rc_box_dup(sizeof *draft, draft));
}

static bool names_class(const GoneMachine *gone, const MachineClass *class) {
    return g_str_equal(gone->machine->class_name, class->meta.name) &&
           g_str_equal(gone->machine->meta.namespace, class->meta.namespace);
}

void gone_machines_add(GoneMachines *table, const GoneMachine *draft) {
    HOLD(&table->lock);
    insert_once(table->by_uid, draft);
}

void gone_machines_remove(GoneMachines *table, const char *uid) {
    HOLD(&table->lock);
    g_hash_table_remove(table->by_uid, uid);
}

void gone_machines_add_class(GoneMachines *table, const MachineClass *class) {
    HOLD(&table->lock);
    EACH_IN_TABLE (GoneMachine, gone, table->by_uid)
        if (gone_machine_lacks_class(gone) && names_class(gone, class))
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

void gone_machines_add_finished(GoneMachines *table, const Machine *machine, gint64 now) {
    HOLD(&table->lock);
    insert_once(table->finished, &(GoneMachine){.machine = (Machine *)machine, .noted_at = now});
}

/* Custom resources share one etcd, so the versions of their objects are in one order. */
GPtrArray *gone_machines_finished_with(GoneMachines *table, const MachineClass *class) {
    GPtrArray *list = g_ptr_array_new_with_free_func((GDestroyNotify)gone_machine_unref);
    HOLD(&table->lock);
    EACH_IN_TABLE (GoneMachine, gone, table->finished)
        if (names_class(gone, class) && object_is_newer(&gone->machine->meta, &class->meta))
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

static gboolean finished_long_ago(G_GNUC_UNUSED void *uid, void *gone, void *now) {
    return ((GoneMachine *)gone)->noted_at + FINISHED_ARE_KEPT <= *(gint64 *)now;
}

void gone_machines_prune(GoneMachines *table, gint64 now) {
    HOLD(&table->lock);
    g_hash_table_foreach_remove(table->finished, finished_long_ago, &now);
    for (Recently what = 0; what < RECENTLY_COUNT; what++)
        g_hash_table_foreach_remove(table->recently[what], is_over, &now);
}

void gone_machines_clear(GoneMachines *table) {
    g_clear_pointer(&table->by_uid, g_hash_table_unref);
    g_clear_pointer(&table->finished, g_hash_table_unref);
    for (Recently what = 0; what < RECENTLY_COUNT; what++)
        g_clear_pointer(&table->recently[what], g_hash_table_unref);
}
