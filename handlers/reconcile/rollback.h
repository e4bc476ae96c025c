/* Decides what `rollback` goes back to, and how. */
#pragma once

#include "handlers/objects/history.h"
#include "handlers/objects/write.h"

/* The number of the revision before the class's content. It fails if there is none, or if the class itself names
 * another content as the one before: a history can be forged by anybody who may write ConfigMaps. */
bool rollback_choose(const MachineClass *class, const GArray *revisions, gint64 *number, GError **error);

/* Leaves the class with exactly that content, and its metadata as it is. */
Write *rollback_write(const MachineClass *class, Json content);
