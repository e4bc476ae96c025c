/* The life of one shoot, or of a seed: an hour or so of incidents and faults, and then calm, in which everything has to
 * end. */
#pragma once

#include <glib.h>

/* Once in a process, since nothing is cleaned up. It returns only if all invariants hold. */
void episode_run(guint32 seed);
