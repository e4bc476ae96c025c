/* A reclaim hands the VM of a record back to MCM. It makes a Machine with the record's name and providerID, and deletes
 * that at once. The Machine is then an orphan like any other, except that it is never released.
 *
 * While it is alive, the Machine names a class and a Node that cannot exist, so MCM does nothing for it. It gets its
 * stand-in, and the name of the VM's own Node, only once it is deleting. */
#pragma once

#include "handlers/objects/machine_class.h"
#include "handlers/objects/record.h"
#include "handlers/plan.h"

#define RECLAIM_SELECTOR LABEL_RECLAIM "=true"

/* `has_latest` says whether the record's fingerprint has its snapshot. `lent` is a class to use in place of that, or
 * NULL. */
Write *reclaim_machine_create(const Record *record, bool has_latest, const MachineClass *lent);

/* The Machine of such a write, as it would be once it is deleting. */
Machine *reclaim_machine_preview(const Write *creation, gint64 now);

/* Whether `machine`, which may be NULL, is a reclaim's for that record. */
bool reclaim_machine_is_for(const Machine *machine, const Record *record);

/* Whether `machine` has the record's name or its VM, and is no reclaim's for it. */
bool reclaim_machine_is_in_the_way(const Machine *machine, const Record *record);

/* Whether MCM has deleted the VM with a class that looks where it was made. `class` is the one that the Machine names,
 * or NULL. */
bool reclaim_machine_has_succeeded(const Machine *machine, const MachineClass *class);

/* All is borrowed. */
typedef struct {
    const Machine *machine;
    const Record *record;   /* its VM's; NULL when there is none, or it cannot be written to */
    const Machine *vm_user; /* another Machine that has the VM, or NULL */
    bool is_ours;           /* the loop would begin this reclaim now, if nobody had */
    Reason state;           /* of its deletion */
    gint64 now;
} ReclaimFacts;

/* Plans the next step for a reclaim's Machine: to delete it, to wait for MCM, or to give the reclaim up. */
void reclaim_machine_decide(const ReclaimFacts *facts, Plan *plan);

/* Makes the step a note on the record that its reclaim has not finished. */
void reclaim_plan_failure(const Record *record, const char *machine_uid, const char *why, gint64 now, Plan *plan);
