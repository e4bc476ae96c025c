#include "server/shoots/ledger.h"

typedef struct {
    MachineClass *class;
    bool is_settled;
} Sighting;

typedef struct {
    GList *sightings;
    Edition edition;
    Pace pace;
    MachineClass *lost;
    gint64 lost_at;
} Entry;

static void sighting_free(void *sighting) {
    object_unref(((Sighting *)sighting)->class);
    g_free(sighting);
}

static void entry_free(void *data) {
    Entry *entry = data;
    g_list_free_full(entry->sightings, sighting_free);
    edition_clear(&entry->edition);
    object_unref(entry->lost);
    g_free(entry);
}

/* This and the next two are for under the lock. */
static Entry *find(Ledger *ledger, const char *name) {
    return ledger->table ? g_hash_table_lookup(ledger->table, name) : NULL;
}

static Entry *enter(Ledger *ledger, const char *name) {
    if (!ledger->table)
        ledger->table = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, entry_free);
    if (!find(ledger, name))
        g_hash_table_insert(ledger->table, g_strdup(name), g_new0(Entry, 1));
    return find(ledger, name);
}

static GList *find_sighting(Ledger *ledger, const MachineClass *class) {
    const Entry *entry = find(ledger, class->meta.name);
    GList *link = entry ? entry->sightings : NULL;
    while (link && ((const Sighting *)link->data)->class != class)
        link = link->next;
    return link;
}

size_t ledger_sight(Ledger *ledger, const MachineClass *class) {
    HOLD(&ledger->lock);
    Entry *entry = enter(ledger, class->meta.name);
    const MachineClass *last = entry->sightings ? ((const Sighting *)g_list_last(entry->sightings)->data)->class : NULL;
    if (!last || !g_str_equal(last->fingerprint.hex, class->fingerprint.hex))
        entry->sightings =
            g_list_append(entry->sightings, g_memdup2(&(Sighting){object_ref(class), false}, sizeof(Sighting)));
    return g_list_length(entry->sightings);
}

void ledger_settle(Ledger *ledger, const MachineClass *sighting) {
    HOLD(&ledger->lock);
    GList *link = find_sighting(ledger, sighting);
    if (link)
        ((Sighting *)link->data)->is_settled = true;
}

void ledger_strike_off(Ledger *ledger, const MachineClass *sighting) {
    HOLD(&ledger->lock);
    GList *link = find_sighting(ledger, sighting);
    if (!link)
        return;
    Entry *entry = find(ledger, sighting->meta.name);
    sighting_free(link->data);
    entry->sightings = g_list_delete_link(entry->sightings, link);
}

static void collect(G_GNUC_UNUSED void *name, void *entry, void *classes) {
    for (const GList *link = ((const Entry *)entry)->sightings; link; link = link->next)
        g_ptr_array_add(classes, object_ref(((const Sighting *)link->data)->class));
}

GPtrArray *ledger_sightings(Ledger *ledger, const char *name, guint *settled) {
    GPtrArray *classes = g_ptr_array_new_with_free_func(object_unref);
    *settled = 0;
    HOLD(&ledger->lock);
    Entry *entry = find(ledger, name);
    if (!entry)
        return classes;
    collect(NULL, entry, classes);
    for (const GList *link = entry->sightings; link && ((const Sighting *)link->data)->is_settled; link = link->next)
        ++*settled;
    return classes;
}

GPtrArray *ledger_all_sightings(Ledger *ledger) {
    GPtrArray *classes = g_ptr_array_new_with_free_func(object_unref);
    HOLD(&ledger->lock);
    if (ledger->table)
        g_hash_table_foreach(ledger->table, collect, classes);
    return classes;
}

void ledger_publish(Ledger *ledger, const char *name, Edition edition) {
    HOLD(&ledger->lock);
    Entry *entry = enter(ledger, name);
    object_ref(edition.class);
    edition_clear(&entry->edition);
    entry->edition = edition;
}

Edition ledger_edition(Ledger *ledger, const MachineClass *class) {
    HOLD(&ledger->lock);
    const Entry *entry = class ? find(ledger, class->meta.name) : NULL;
    if (!entry || !entry->edition.class || !g_str_equal(entry->edition.class->meta.uid, class->meta.uid))
        return (Edition){0};
    object_ref(entry->edition.class);
    return entry->edition;
}

Edition ledger_edition_for(Ledger *ledger, const Machine *machine, const MachineClass *class) {
    return class ? ledger_edition(ledger, class) : (Edition){.lost = ledger_lost(ledger, machine_own_class(machine))};
}

void ledger_note_loss(Ledger *ledger, const MachineClass *class, gint64 now) {
    HOLD(&ledger->lock);
    Entry *entry = enter(ledger, class->meta.name);
    object_unref(entry->lost);
    entry->lost = object_ref(class);
    entry->lost_at = now;
}

MachineClass *ledger_lost(Ledger *ledger, const char *name) {
    HOLD(&ledger->lock);
    const Entry *entry = find(ledger, name);
    return entry ? object_ref(entry->lost) : NULL;
}

static void collect_lost(G_GNUC_UNUSED void *name, void *entry, void *classes) {
    if (((const Entry *)entry)->lost)
        g_ptr_array_add(classes, object_ref(((const Entry *)entry)->lost));
}

GPtrArray *ledger_all_lost(Ledger *ledger) {
    GPtrArray *classes = g_ptr_array_new_with_free_func(object_unref);
    HOLD(&ledger->lock);
    if (ledger->table)
        g_hash_table_foreach(ledger->table, collect_lost, classes);
    return classes;
}

void ledger_forget_loss(Ledger *ledger, const char *name, gint64 before) {
    HOLD(&ledger->lock);
    Entry *entry = find(ledger, name);
    if (entry && entry->lost_at < before)
        g_clear_pointer(&entry->lost, object_unref);
}

Pace ledger_pace(Ledger *ledger, const char *name) {
    HOLD(&ledger->lock);
    return enter(ledger, name)->pace;
}

void ledger_set_pace(Ledger *ledger, const char *name, Pace pace) {
    HOLD(&ledger->lock);
    enter(ledger, name)->pace = pace;
}

static gboolean is_done(G_GNUC_UNUSED void *name, void *value, void *now) {
    const Entry *entry = value;
    return !entry->sightings && !entry->edition.class && !entry->lost && entry->pace.paid_until < *(const gint64 *)now;
}

bool ledger_prune(Ledger *ledger, gint64 now) {
    HOLD(&ledger->lock);
    if (!ledger->table)
        return true;
    g_hash_table_foreach_remove(ledger->table, is_done, &now);
    return g_hash_table_size(ledger->table) == 0;
}

static void forget_edition(G_GNUC_UNUSED void *name, void *entry, G_GNUC_UNUSED void *data) {
    edition_clear(&((Entry *)entry)->edition);
}

void ledger_end_term(Ledger *ledger) {
    HOLD(&ledger->lock);
    if (ledger->table)
        g_hash_table_foreach(ledger->table, forget_edition, NULL);
}

void ledger_clear(Ledger *ledger) { g_clear_pointer(&ledger->table, g_hash_table_unref); }
