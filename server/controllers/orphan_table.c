#include "server/controllers/orphan_table.h"

#include "server/metrics.h"

typedef struct {
    Machine *machine;
    gint64 first_seen;
    McmState mcm; /* as its last reconcile was told */
    OrphanProgress progress;
} Entry;

typedef struct {
    GHashTable *entries; /* name -> Entry */
    bool reading;        /* the Lease is being read at intervals */
    Pulse pulse;
    char *fault;
    gint64 silent_at; /* by the wall clock, like the annotation that it is compared with */
} Namespace;

struct OrphanTable {
    Lock lock;              /* guards namespaces and all in them */
    GHashTable *namespaces; /* name -> Namespace, for those that have orphans */
};

/* NOLINTNEXTLINE(bugprone-macro-parentheses): names a variable */
#define EACH_VALUE(value, table)                                                                                       \
    for (GHashTableIter value##_at = iterator_of(table); g_hash_table_iter_next(&value##_at, NULL, (void **)&(value));)

static GHashTableIter iterator_of(GHashTable *table) {
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, table);
    return iterator;
}

static void entry_free(void *entry) {
    object_unref(((Entry *)entry)->machine);
    g_free(entry);
}

static void namespace_free(void *data) {
    Namespace *namespace = data;
    g_hash_table_unref(namespace->entries);
    g_free(namespace->fault);
    g_free(namespace);
}

OrphanTable *orphan_table_new(void) {
    OrphanTable *table = g_new0(OrphanTable, 1);
    table->namespaces = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, namespace_free);
    return table;
}

void orphan_table_free(OrphanTable *table) {
    g_hash_table_unref(table->namespaces);
    g_free(table);
}

void orphan_table_reset(OrphanTable *table) {
    HOLD(&table->lock);
    g_hash_table_remove_all(table->namespaces);
}

static Namespace *make_namespace(OrphanTable *table, const char *name) {
    Namespace *namespace = g_hash_table_lookup(table->namespaces, name);
    if (!namespace) {
        namespace = g_new0(Namespace, 1);
        namespace->entries = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, entry_free);
        g_hash_table_insert(table->namespaces, g_strdup(name), namespace);
    }
    return namespace;
}

static Entry *make_entry(Namespace *namespace, const Machine *machine) {
    Entry *entry = g_hash_table_lookup(namespace->entries, machine->meta.name);
    if (!entry || !g_str_equal(entry->machine->meta.uid, machine->meta.uid)) {
        entry = g_new0(Entry, 1);
        *entry = (Entry){.machine = object_ref(machine),
                         .first_seen = g_get_monotonic_time(),
                         .progress.reason = REASON_WAITING_FOR_MCM};
        g_hash_table_insert(namespace->entries, g_strdup(machine->meta.name), entry);
    }
    return entry;
}

OrphanProgress orphan_table_recall(OrphanTable *table, const Machine *machine, OrphanFacts *facts) {
    HOLD(&table->lock);
    Namespace *namespace = make_namespace(table, machine->meta.namespace);
    Entry *entry = make_entry(namespace, machine);
    entry->mcm = pulse_state(&namespace->pulse, entry->first_seen, g_get_monotonic_time());
    facts->mcm = entry->mcm;
    facts->mcm_silent_at = namespace->silent_at;
    facts->mcm_fault = g_strdup(namespace->fault);
    return entry->progress;
}

bool orphan_table_mcm_is_alive(OrphanTable *table, const Machine *machine) {
    HOLD(&table->lock);
    Namespace *namespace = make_namespace(table, machine->meta.namespace);
    return pulse_state(&namespace->pulse, make_entry(namespace, machine)->first_seen, g_get_monotonic_time()) ==
           MCM_ALIVE;
}

void orphan_table_update(OrphanTable *table, const Machine *machine, OrphanProgress progress) {
    HOLD(&table->lock);
    make_entry(make_namespace(table, machine->meta.namespace), machine)->progress = progress;
}

bool orphan_table_remove(OrphanTable *table, const char *namespace_name, const char *name) {
    HOLD(&table->lock);
    Namespace *namespace = g_hash_table_lookup(table->namespaces, namespace_name);
    bool removed = namespace && g_hash_table_remove(namespace->entries, name);
    if (removed && g_hash_table_size(namespace->entries) == 0)
        g_hash_table_remove(table->namespaces, namespace_name);
    return removed;
}

void orphan_table_enqueue(OrphanTable *table, const char *namespace_name, const Controller *machines,
                          const char *reason) {
    HOLD(&table->lock);
    Namespace *namespace = g_hash_table_lookup(table->namespaces, namespace_name);
    Entry *entry;
    if (namespace)
        EACH_VALUE (entry, namespace->entries)
            loop_enqueue(machines, namespace_name, entry->machine->meta.name, reason);
}

bool orphan_table_needs_pulse(OrphanTable *table, const char *namespace_name) {
    HOLD(&table->lock);
    Namespace *namespace = g_hash_table_lookup(table->namespaces, namespace_name);
    Entry *entry;
    if (!namespace)
        return false;
    EACH_VALUE (entry, namespace->entries)
        if (entry->progress.reason != REASON_STAND_IN_IN_USE)
            return true;
    namespace->pulse = (Pulse){0};
    namespace->reading = false;
    return false;
}

bool orphan_table_start_pulse(OrphanTable *table, const char *namespace_name) {
    HOLD(&table->lock);
    Namespace *namespace = g_hash_table_lookup(table->namespaces, namespace_name);
    if (!namespace || namespace->reading)
        return false;
    namespace->reading = true;
    return true;
}

gint64 orphan_table_observe(OrphanTable *table, const char *namespace_name, LeaseReading reading,
                            const Controller *machines) {
    gint64 now = g_get_monotonic_time();
    HOLD(&table->lock);
    Namespace *namespace = g_hash_table_lookup(table->namespaces, namespace_name);
    if (!namespace)
        return 0;
    bool was_silent = pulse_is_silent(&namespace->pulse),
         fault_changed = g_strcmp0(namespace->fault, reading.fault) != 0;
    g_free(namespace->fault);
    namespace->fault = g_strdup(reading.fault);
    if (!reading.fault)
        pulse_observe(&namespace->pulse, reading.lease, reading.asked_at, now);
    bool silent = pulse_is_silent(&namespace->pulse);
    if (silent)
    namespace->silent_at = g_get_real_time();
    Entry *entry;
    EACH_VALUE (entry, namespace->entries) {
        McmState state = pulse_state(&namespace->pulse, entry->first_seen, now);
        if (state != entry->mcm || silent != was_silent || (fault_changed && state != MCM_ALIVE))
            loop_enqueue(machines, namespace_name, entry->machine->meta.name, "mcm-lease");
    }
    return pulse_interval(&namespace->pulse);
}

void orphan_table_update_metrics(OrphanTable *table, bool leading) {
    gint64 now = g_get_real_time(), counts[REASON_COUNT] = {0}, ages[REASON_COUNT] = {0};
    Namespace *namespace;
    Entry *entry;
    HOLD(&table->lock);
    EACH_VALUE (namespace, table->namespaces)
        EACH_VALUE (entry, namespace->entries) {
            Reason reason = entry->progress.reason;
            counts[reason] += leading;
            ages[reason] = MAX(ages[reason], leading ? now - entry->machine->meta.deleted_at : 0);
        }
    for (Reason reason = 0; reason < REASON_COUNT; reason++)
        if (reason_applies_to_orphans(reason)) {
            metrics_set(METRIC_ORPHANS, LABELS(reason_name(reason)), (double)counts[reason]);
            metrics_set(METRIC_ORPHAN_AGE, LABELS(reason_name(reason)), (double)ages[reason] / SECOND);
        }
}
