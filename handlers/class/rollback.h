/* Decides what `rollback` goes back to, and how. */
#pragma once

#include "handlers/objects/history.h"
#include "handlers/objects/machine.h"
#include "handlers/objects/write.h"

/* The number of the revision before the class's content. It fails unless the class, or else one of `machines`, names
 * that content too: a history can be forged by anybody who may write ConfigMaps. `machines` may be NULL. */
bool rollback_choose(const MachineClass *class, const GArray *revisions, GPtrArray *machines, gint64 *number,
                     GError **error);

/* Leaves the class with exactly that content, and its metadata as it is. */
Write *rollback_write(const MachineClass *class, Json content);
