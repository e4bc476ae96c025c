/* The classes that have lately moved to another location, and the Machines whose VM MCM has lately reported deleted.
 *
 * Two watches tell of these, and either can lag. So whichever comes first is kept for the other to find. Custom
 * resources share one etcd, so their versions show the real order. */
#pragma once

#include "handlers/objects/machine.h"
#include "handlers/objects/machine_class.h"
#include "server/base/sync.h"

#define LONGEST_WATCH_LAG (10 * MINUTE)

/* Any thread may use it. It takes references of its own, and returns references. Times are monotonic. */
typedef struct {
    Lock lock;            /* guards the rest */
    GHashTable *moves;    /* the last of each class, by its namespace and name */
    GHashTable *finished; /* each Machine as it was at MCM's report, by UID */
} ClassMoves;

void class_moves_init(ClassMoves *table); /* of one that is zeroed */
void class_moves_clear(ClassMoves *table);

void class_moves_add(ClassMoves *table, const MachineClass *from, const MachineClass *to, gint64 now);
void class_moves_add_finished(ClassMoves *table, const Machine *machine, gint64 now);
void class_moves_prune(ClassMoves *table, gint64 now);

/* The Machine's class as it was before a move that came after the version `since`, or NULL. A NULL `since` stands
 * for any version. */
MachineClass *class_moves_find_left(ClassMoves *table, const Machine *machine, const Object *since);

/* The Machines of the class for which the report came after this state of it. */
GPtrArray *class_moves_list_finished(ClassMoves *table, const MachineClass *since);
