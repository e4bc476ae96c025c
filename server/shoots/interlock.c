#include "server/shoots/interlock.h"

typedef struct {
    gint64 since;
    McmState told;
} Dependant;

McmReport interlock_ask(Interlock *interlock, const char *machine, gint64 now) {
    HOLD(&interlock->lock);
    if (!interlock->dependants)
        interlock->dependants = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    Dependant *dependant = g_hash_table_lookup(interlock->dependants, machine);
    if (!dependant) {
        dependant = g_memdup2(&(Dependant){.since = now}, sizeof(Dependant));
        g_hash_table_insert(interlock->dependants, g_strdup(machine), dependant);
    }
    dependant->told = pulse_state(&interlock->pulse, dependant->since, now);
    return (McmReport){dependant->told, interlock->silent_at, g_strdup(interlock->fault)};
}

/* After a gap in the readings, the old ones would pass for a silence. */
static void forget_all(Interlock *interlock) {
    g_clear_pointer(&interlock->dependants, g_hash_table_unref);
    g_clear_pointer(&interlock->fault, g_free);
    interlock->pulse = (Pulse){0};
}

void interlock_leave(Interlock *interlock, const char *machine) {
    HOLD(&interlock->lock);
    if (!interlock->dependants)
        return;
    g_hash_table_remove(interlock->dependants, machine);
    if (g_hash_table_size(interlock->dependants) == 0)
        forget_all(interlock);
}

void interlock_demand_proof(Interlock *interlock, const char *machine, gint64 now) {
    HOLD(&interlock->lock);
    Dependant *dependant = interlock->dependants ? g_hash_table_lookup(interlock->dependants, machine) : NULL;
    if (dependant)
        dependant->since = now;
}

static gboolean awaits_proof(G_GNUC_UNUSED void *name, void *dependant, G_GNUC_UNUSED void *data) {
    return ((Dependant *)dependant)->told == MCM_UNPROVEN;
}

gint64 interlock_interval(Interlock *interlock) {
    HOLD(&interlock->lock);
    if (!interlock->dependants)
        return 0;
    bool awaited = !interlock->fault && g_hash_table_find(interlock->dependants, awaits_proof, NULL);
    return pulse_interval(&interlock->pulse, awaited);
}

GPtrArray *interlock_observe(Interlock *interlock, const LeaseReading *reading) {
    GPtrArray *affected = g_ptr_array_new_with_free_func(g_free);
    HOLD(&interlock->lock);
    if (!interlock->dependants)
        return affected;
    bool was_silent = pulse_is_silent(&interlock->pulse),
         fault_changed = g_strcmp0(interlock->fault, reading->fault) != 0;
    g_free(interlock->fault);
    interlock->fault = g_strdup(reading->fault);
    if (!reading->fault)
        pulse_observe(&interlock->pulse, reading->lease, reading->asked_at, reading->answered_at);
    bool silent = pulse_is_silent(&interlock->pulse);
    if (silent)
        interlock->silent_at = reading->wall_clock;

    GHashTableIter each;
    g_hash_table_iter_init(&each, interlock->dependants);
    for (void *name, *value; g_hash_table_iter_next(&each, &name, &value);) {
        Dependant *dependant = value;
        McmState state = pulse_state(&interlock->pulse, dependant->since, reading->answered_at);
        if (state != dependant->told || silent != was_silent || (fault_changed && state != MCM_ALIVE))
            g_ptr_array_add(affected, g_strdup(name));
        dependant->told = state;
    }
    return affected;
}

void interlock_clear(Interlock *interlock) {
    HOLD(&interlock->lock);
    forget_all(interlock);
    interlock->silent_at = 0;
}
