/* Takes a deleting Machine through its steps: those of a stand-in, of a release, or none. It runs under the Machine's
 * key. */
#pragma once

#include "server/controllers/work.h"

bool deletion_take_steps(Work *work, const Machine *machine, GError **error);

/* For a Machine that is gone, or no longer waits for MCM. */
void deletion_end(Work *work);
