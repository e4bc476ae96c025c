/* Whether the VM of a record can be reclaimed, and whether the loop may do that without being asked. */
#pragma once

#include "handlers/deletion/orphan_facts.h"

typedef enum {
    FEASIBILITY_READY,
    FEASIBILITY_UNDER_WAY,
    FEASIBILITY_NO_PROVIDER_ID,
    FEASIBILITY_HAS_MACHINE,
    FEASIBILITY_NO_CONTENT,
    FEASIBILITY_NO_CREDENTIALS,
    FEASIBILITY_OTHER_VMS_AT_RISK,
    FEASIBILITY_HELD, /* its Machine would be, for `hold` */
} FeasibilityState;

/* Zeroed, it is ready. */
typedef struct {
    FeasibilityState state;
    Reason hold;
    char *message; /* what is in the way */
    char *secret;  /* the missing credentials */
} Feasibility;

void feasibility_clear(Feasibility *feasibility);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Feasibility, feasibility_clear)

Feasibility feasibility_copy(const Feasibility *feasibility);
const char *feasibility_name(const Feasibility *feasibility);

/* From the record and its namespace's Machines, of which those with another name and VM may be left out. */
Feasibility feasibility_by_machines(const Record *record, GPtrArray *machines);

/* From what the orphans' decision makes of the Machine that the reclaim would delete. */
Feasibility feasibility_by_deletion(const OrphanFacts *facts, const Plan *plan);

/* From what the record says of the VM's whereabouts, for a class that is lent to it. */
Feasibility feasibility_by_class(const Record *record, const MachineClass *lent);

/* The same for all records whose Machines would get the same stand-in, and be held for the same. The caller frees it.
 */
char *feasibility_content_key(const Record *record);

/* Whether it is of the kind that the loop reclaims, should its signature hold. `of_vm` are all records of its VM. */
bool feasibility_is_automatic(const Record *record, GPtrArray *of_vm, bool has_target, const Policy *policy);

/* When the loop may try again after a reclaim that has not finished; 0 when there has been none. */
gint64 feasibility_retry_at(const Record *record);
