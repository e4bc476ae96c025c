/* What the leader remembers of orphans and of MCM's Lease. A restart may lose all of it. */
#pragma once

#include "handlers/reconcile/orphan.h"
#include "server/controllers/loop.h"

typedef struct OrphanTable OrphanTable;

OrphanTable *orphan_table_new(void);
void orphan_table_free(OrphanTable *table);
void orphan_table_reset(OrphanTable *table);

/* The part of an orphan's entry that its own reconcile keeps. */
typedef struct {
    Reason reason;
    int record_failures;
    bool record_logged;
    gint64 repoint_at; /* monotonic; 0 unless a repoint is waiting */
} OrphanProgress;

/* Adds the Machine if it is new, and fills the facts about MCM. */
OrphanProgress orphan_table_recall(OrphanTable *table, const Machine *machine, OrphanFacts *facts);
bool orphan_table_mcm_is_alive(OrphanTable *table, const Machine *machine);
void orphan_table_update(OrphanTable *table, const Machine *machine, OrphanProgress progress);
bool orphan_table_remove(OrphanTable *table, const char *namespace, const char *name); /* whether it was there */

void orphan_table_enqueue(OrphanTable *table, const char *namespace, const Controller *machines, const char *reason);

/* Whether MCM's Lease has to be read on behalf of an orphan. If not, earlier readings are dropped. */
bool orphan_table_needs_pulse(OrphanTable *table, const char *namespace);

/* Whether nobody is reading that Lease yet. The caller has to start it. */
bool orphan_table_start_pulse(OrphanTable *table, const char *namespace);

typedef struct {
    const Lease *lease; /* NULL when it does not exist */
    const char *fault;  /* or why it could not be read */
    gint64 asked_at;
} LeaseReading;

/* Enqueues the orphans for which the reading changes anything, and returns the time until the next. */
gint64 orphan_table_observe(OrphanTable *table, const char *namespace, LeaseReading reading,
                            const Controller *machines);

void orphan_table_update_metrics(OrphanTable *table, bool leading);
