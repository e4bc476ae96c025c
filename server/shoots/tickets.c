#include "server/shoots/tickets.h"

#include "handlers/reconcile/release.h"

typedef struct {
    char *namespace;
    gint64 lapses_at;
} Ticket;

static void ticket_free(void *ticket) {
    g_free(((Ticket *)ticket)->namespace);
    g_free(ticket);
}

static GHashTable *table_of(Tickets *tickets) {
    if (!tickets->taken)
        tickets->taken = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, ticket_free);
    return tickets->taken;
}

static void put(Tickets *tickets, const char *machine_uid, const char *namespace, gint64 time) {
    Ticket ticket = {g_strdup(namespace), time + RELEASE_LIMIT_WINDOW};
    g_hash_table_replace(table_of(tickets), g_strdup(machine_uid), g_memdup2(&ticket, sizeof ticket));
}

static void add(Tally *tally, const Ticket *ticket) {
    tally->count++;
    tally->first_lapse = MIN(tally->first_lapse, ticket->lapses_at);
}

static Releases count(Tickets *tickets, const Machine *machine, gint64 now) {
    Releases releases = {.in_namespace.first_lapse = now + RELEASE_LIMIT_WINDOW,
                         .total.first_lapse = now + RELEASE_LIMIT_WINDOW};
    GHashTableIter each;
    g_hash_table_iter_init(&each, table_of(tickets));
    for (void *uid, *value; g_hash_table_iter_next(&each, &uid, &value);) {
        const Ticket *ticket = value;
        if (ticket->lapses_at <= now) {
            g_hash_table_iter_remove(&each);
        } else if (!g_str_equal(uid, machine->meta.uid)) {
            add(&releases.total, ticket);
            if (g_str_equal(ticket->namespace, machine->meta.namespace))
                add(&releases.in_namespace, ticket);
        }
    }
    return releases;
}

Releases tickets_count(Tickets *tickets, const Machine *machine, gint64 now) {
    HOLD(&tickets->lock);
    return count(tickets, machine, now);
}

bool tickets_take(Tickets *tickets, const Machine *machine, const Policy *policy, gint64 now) {
    HOLD(&tickets->lock);
    Releases releases = count(tickets, machine, now);
    if (!release_is_within_limits(&releases, policy))
        return false;
    put(tickets, machine->meta.uid, machine->meta.namespace, now);
    return true;
}

bool tickets_return(Tickets *tickets, const char *machine_uid) {
    HOLD(&tickets->lock);
    return g_hash_table_remove(table_of(tickets), machine_uid);
}

void tickets_note_record(Tickets *tickets, const Record *record, gint64 now) {
    HOLD(&tickets->lock);
    if (record->trigger == TRIGGER_AUTOMATIC && record->time + RELEASE_LIMIT_WINDOW > now)
        put(tickets, record->machine_uid, record->machine_namespace, record->time);
    else
        g_hash_table_remove(table_of(tickets), record->machine_uid);
}

void tickets_clear(Tickets *tickets) { g_clear_pointer(&tickets->taken, g_hash_table_unref); }
