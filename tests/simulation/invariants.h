/* What must never happen, and what must hold in the end. A violation prints the steps, and ends the process. */
#pragma once

#include "tests/simulation/cloud.h"

/* No write has a precondition on another object, so a step may rest on what was true when its facts were read. Each
 * of those reads can take 30 s. */
#define RACE (90 * SECOND)

G_NORETURN void invariants_fail(const Vm *about, const char *format, ...) G_GNUC_PRINTF(2, 3);

void invariants_check_change(const Change *change);
void invariants_note_eviction_request(const char *pod);
void invariants_note_enqueue(void);
gint64 invariants_last_write(void); /* of the keeper's, its Lease aside */

/* MCM, in the deletion of `vm`'s Machine, does something to the Node of `owner`. */
void invariants_check_mcm_touch(const Vm *vm, const Vm *owner);
void invariants_check_forced_drain(const Vm *vm, const cJSON *machine, const Vm *owner);
void invariants_check_skipped_drain(const Vm *vm);                /* for want of the label */
void invariants_check_mcm_cleanup(const Vm *vm, const Vm *owner); /* after the Machine has vanished */

/* Whether that Machine's deletion need not wait for the pods of `owner`, however short it has been. */
bool invariants_waive_drain(const cJSON *machine, const Vm *owner);

/* What has yet to end, or NULL. `about` gets its VM, if it has one. */
const char *invariants_unfinished(const Vm **about);

void invariants_check_all_are_repointed(void); /* the orphans that can have a stand-in */
