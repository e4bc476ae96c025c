/* The model of MCM, with the worst of each version: it needs a whole class to delete a VM, drains and deletes whichever
 * Node a Machine's label names, also once the Machine has vanished, lifts cordons that are not its own, and destroys
 * VMs that have no Machine. */
#pragma once

#include "tests/simulation/cloud.h"

typedef enum { STAGE_NONE, STAGE_FIND_VM, STAGE_DRAIN, STAGE_DELETE_VM, STAGE_DELETE_NODE, STAGE_LET_GO } Stage;

extern const Writer MCM;

void mcm_start(void);
void mcm_stop_until(gint64 time); /* in place of any earlier time */
gint64 mcm_renewed_at(void);
void mcm_notice(const Change *change);

Stage mcm_stage_of(const cJSON *machine); /* what it does next in the deletion */
const cJSON *mcm_lister_of(int region);   /* a class for its collector, a stand-in only if there is no other; or NULL */
bool mcm_can_use(const cJSON *class);     /* which may be NULL */
void mcm_preserve(Vm *vm);                /* cordons its Node, for some minutes */
void mcm_uncordon(Vm *vm);
