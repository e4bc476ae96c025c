/* The Machines that have gone, or whose VM MCM has just finished with, and that may still be owed a record.
 *
 * It belongs to no Shoot, since a forced deletion takes the shoot along. Every replica keeps one, so that the next
 * leader writes what the last could not. */
#pragma once

#include "handlers/objects/machine.h"
#include "handlers/objects/machine_class.h"
#include "server/base/sync.h"

/* Reference-counted. The first three are as in GoneFacts. */
typedef struct {
    Machine *machine;
    MachineClass *_Atomic class; /* may be set later, but only once */
    bool missed_states;
    bool was_enforced;     /* the shoot's mode then, which counts once the shoot has gone */
    gint64 noted_at;       /* monotonic */
    atomic_bool is_stored; /* its record is written, and has yet to reach the cache */
} GoneMachine;

void gone_machine_unref(GoneMachine *gone);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GoneMachine, gone_machine_unref)

/* MCM has deleted its VM with a class that we have not seen. */
bool gone_machine_lacks_class(const GoneMachine *gone);

/* What was lately true of a namespace. */
typedef enum { RECENTLY_MIGRATING, RECENTLY_ENFORCED, RECENTLY_COUNT } Recently;

/* Any thread may use it. Times are monotonic. */
typedef struct {
    Lock lock;                            /* guards the rest */
    GHashTable *by_uid;                   /* of GoneMachine */
    GHashTable *recently[RECENTLY_COUNT]; /* by namespace: until when */
} GoneMachines;

void gone_machines_init(GoneMachines *table); /* of one that is zeroed */

/* The first note of a Machine stands. It takes references of its own. */
void gone_machines_add(GoneMachines *table, const GoneMachine *draft);
void gone_machines_remove(GoneMachines *table, const char *uid);

/* For a class that has reached the cache after the Machines that MCM finished with it. */
void gone_machines_add_class(GoneMachines *table, const MachineClass *class);

/* These return references. A NULL `namespace` stands for all. */
GoneMachine *gone_machines_find(GoneMachines *table, const char *uid);
GPtrArray *gone_machines_list(GoneMachines *table, const char *namespace);

void gone_machines_note(GoneMachines *table, Recently what, const char *namespace, gint64 until);
bool gone_machines_was(GoneMachines *table, Recently what, const char *namespace, gint64 now);
void gone_machines_prune_notes(GoneMachines *table, gint64 now);

void gone_machines_clear(GoneMachines *table);
