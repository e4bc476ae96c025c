/* What the leader remembers of one shoot's classes: the contents that have yet to reach a snapshot and the history,
 * and the edition that Machines follow. A class can change faster than the queue moves, and the cache has only its
 * latest state. */
#pragma once

#include "handlers/objects/machine.h"
#include "handlers/reconcile/edition.h"
#include "server/sync.h"

/* Zeroed, it is empty. Any thread may use it. What it returns are references. */
typedef struct {
    Lock lock;         /* guards table */
    GHashTable *table; /* by the class's name */
} Ledger;

/* A sighting is a view of a class with a content of its own. It is first settled, when its snapshot is saved or never
 * can be, and then struck off, when the history has it. Returns how many the class has. */
size_t ledger_sight(Ledger *ledger, const MachineClass *class);
void ledger_settle(Ledger *ledger, const MachineClass *sighting);
void ledger_strike_off(Ledger *ledger, const MachineClass *sighting);

/* The oldest first. `settled` gets how many at the start are. */
GPtrArray *ledger_sightings(Ledger *ledger, const char *name, guint *settled);
GPtrArray *ledger_all_sightings(Ledger *ledger);

/* Takes a reference of its own. The edition has no class when the class is gone. */
void ledger_publish(Ledger *ledger, const char *name, Edition edition);

/* It has no class until one has been published for this very class. `class` may be NULL. */
Edition ledger_edition(Ledger *ledger, const MachineClass *class);

/* The same for a Machine's class. If `class` is NULL, it has what is known of the lost one. */
Edition ledger_edition_for(Ledger *ledger, const Machine *machine, const MachineClass *class);

/* The last state of a class that has gone. Every replica keeps it in every mode, since a Machine may name no
 * fingerprint, or one that has no snapshot. Times are monotonic. */
void ledger_note_loss(Ledger *ledger, const MachineClass *class, gint64 now);
MachineClass *ledger_lost(Ledger *ledger, const char *name); /* or NULL */
GPtrArray *ledger_all_lost(Ledger *ledger);
void ledger_forget_loss(Ledger *ledger, const char *name, gint64 before); /* if it came before that time */

/* Only the worker that reconciles the class reads and sets this. Times are monotonic. */
typedef struct {
    gint64 paid_until; /* see class_pace() */
    bool has_waited;   /* since its rounds were last all to be had */
} Pace;

Pace ledger_pace(Ledger *ledger, const char *name);
void ledger_set_pace(Ledger *ledger, const char *name, Pace pace);

/* Forgets the classes of which nothing is left to do. Returns whether that was all. */
bool ledger_prune(Ledger *ledger, gint64 now);

/* Sightings outlast a term, since they may be the last copy. */
void ledger_end_term(Ledger *ledger);
void ledger_clear(Ledger *ledger);
