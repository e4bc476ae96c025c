/* The model of MCM, with the worst of each version: it needs a whole class to delete a VM, drains and deletes whichever
 * Node a Machine's label names, also once the Machine has vanished, and lifts cordons that are not its own. */
#pragma once

#include "tests/simulation/cloud.h"

extern const Writer MCM;

void mcm_start(void);
void mcm_stop_until(gint64 time); /* in place of any earlier time */
gint64 mcm_renewed_at(void);
void mcm_notice(const Change *change);

bool mcm_can_use(const cJSON *class); /* which may be NULL */
void mcm_preserve(Vm *vm);            /* cordons its Node, for some minutes */
void mcm_uncordon(Vm *vm);
