/* Decides what becomes of a deleting Machine whose class is gone: a stand-in, a release or a hold. */
#pragma once

#include "handlers/objects/node.h"
#include "handlers/objects/record.h"
#include "handlers/objects/snapshot.h"
#include "handlers/reconcile/plan.h"
#include "handlers/reconcile/pulse.h"

/* Everything here is read live, and owned by the struct. A NULL object was a real 404.
 * The facts come in three stages; the functions below say when the next one is needed. */
typedef struct {
    gint64 now;
    Machine *machine;
    MachineClass *class; /* the one that the Machine names now */

    /* When orphan_is_ours(). */
    McmState mcm;
    gint64 mcm_silent_at; /* when we last watched a whole Lease duration pass without a renewal */
    char *mcm_fault;      /* why its Lease cannot be read */
    Snapshot *snapshot;
    MachineClass *stand_in;
    bool credentials_exist, user_data_gone, placeholder_exists;
    bool namespace_terminating, state_namespace_terminating;
    bool recorded;

    /* When orphan_is_due_for_release(). */
    GPtrArray *records; /* of Record: those of the Machine's namespace */
    bool has_target;
    char *target_fault; /* why the Node or its pods cannot be read */
    Node *node;
    bool node_has_other_machine;
    GPtrArray *pods; /* of Pod */
} OrphanFacts;

void orphan_facts_clear(OrphanFacts *facts);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(OrphanFacts, orphan_facts_clear)

/* An orphan, or a Machine that we have repointed at a stand-in. `class` is NULL when missing. */
bool orphan_is_ours(const Machine *machine, const MachineClass *class);

bool orphan_is_due_for_release(const OrphanFacts *facts, const Policy *policy);

/* For a Machine of which machine_awaits_mcm() holds. */
void orphan_decide(const OrphanFacts *facts, const Policy *policy, Plan *plan);
