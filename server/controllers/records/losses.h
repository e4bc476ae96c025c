/* Notes which Machines may be owed a record, before the caches forget them and their classes. Every replica does. */
#pragma once

#include "server/controllers/loop.h"

/* For the watch's word that a Machine has gone, and for each change of the cache. */
void losses_note_deletion(Loop *loop, const Machine *last);
void losses_note_change(Loop *loop, const Machine *old, const Machine *now);

/* For each new state of a class. If it has moved, this returns the Machines that MCM may have finished with since. */
GPtrArray *losses_note_class(Loop *loop, const MachineClass *old, const MachineClass *now);

/* The watch of a shoot's Machines can lag behind that of its Cluster. */
void losses_note_shoot_gone(Loop *loop, const Shoot *shoot);
