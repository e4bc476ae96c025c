/* The automatic releases of the last hour, in all shoots: the records, and those that are being written.
 *
 * A release takes its ticket before it writes its record, so two workers that both counted 9 of 10 cannot make 11. */
#pragma once

#include "handlers/reconcile/orphan_facts.h"
#include "server/sync.h"

/* Zeroed, it is empty. Any thread may use it. Times are by the wall clock, like those in records. */
typedef struct {
    atomic_int lists_awaited; /* the count means nothing until all records have been seen once */
    Lock lock;                /* guards taken */
    GHashTable *taken;        /* by the Machine's UID */
} Tickets;

/* Leaves out the ticket of `machine` itself. */
Releases tickets_count(Tickets *tickets, const Machine *machine, gint64 now);

/* False when a limit has been reached. */
bool tickets_take(Tickets *tickets, const Machine *machine, const Policy *policy, gint64 now);
bool tickets_return(Tickets *tickets, const char *machine_uid); /* whether there was one */

void tickets_note_record(Tickets *tickets, const Record *record, gint64 now);

void tickets_clear(Tickets *tickets);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Tickets, tickets_clear)
