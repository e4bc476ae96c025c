/* Decides whether a Machine that has gone leaves a record of its VM. A release writes its own, ahead of time. */
#pragma once

#include "handlers/objects/machine_class.h"
#include "handlers/objects/node.h"
#include "handlers/objects/record.h"
#include "handlers/plan.h"

/* What may become of a VM that has no Machine, as a sentence. */
#define FATE_OF_UNOWNED_VM "MCM's collector destroys the VM as soon as any class can list it; until then it runs on."

/* All is borrowed, and NULL is "none, or not known". */
typedef struct {
    const Machine *machine;    /* as last seen, or as it was when MCM reported its VM deleted */
    const MachineClass *class; /* the one that it named then, as last seen */
    bool missed_states;        /* a new list lacked it, so MCM may have finished with it unseen */
    gint64 now;

    const char *content; /* see RecordDraft */
    const Node *node;    /* with `missed_states`: the one that its label names now */
    bool is_recorded, vm_has_machine, is_migrating;
} GoneFacts;

/* From the first three facts alone: whether the others are worth gathering. A reclaim has its record already, and a
 * class that is not known may only have yet to reach the cache. */
bool records_may_be_due(const GoneFacts *facts);

void records_decide(const GoneFacts *facts, const Policy *policy, Plan *plan);

/* gardenlet removes the finalizer and then deletes in a migration, and the other way round in a forced deletion. */
bool records_shows_migration(const Machine *machine, const Policy *policy);

/* Whether it counts as migrated when another Machine shows a migration: nobody else is known to have let it go. */
bool records_may_have_migrated(const Machine *machine);

/* Makes the step the creation of a record. It fills in the draft's fingerprints; `class` may be NULL. */
void records_plan_creation(RecordDraft draft, const MachineClass *class, const Policy *policy, Plan *plan);

/* Whether `machine` keeps that VM in use, so that nobody has to look for it, and nobody may delete it. */
bool records_vm_is_used_by(const char *provider_id, const Machine *machine);
const Machine *records_find_vm_user(const char *provider_id, GPtrArray *machines); /* borrowed, or NULL */

/* Whether `now` uses a VM that the same Machine did not use before. Either may be NULL. */
bool records_begins_to_use_vm(const Machine *old, const Machine *now);
