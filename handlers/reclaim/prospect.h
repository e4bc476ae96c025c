/* Whether the VM of a record can be reclaimed, and whether the loop may do that without being asked. */
#pragma once

#include "handlers/deletion/orphan_facts.h"

typedef enum {
    PROSPECT_READY,
    PROSPECT_UNDER_WAY,
    PROSPECT_NO_PROVIDER_ID,
    PROSPECT_HAS_MACHINE,
    PROSPECT_NO_CONTENT,
    PROSPECT_NO_CREDENTIALS,
    PROSPECT_OTHER_VMS_AT_RISK,
    PROSPECT_HELD, /* its Machine would be, for `hold` */
} ProspectState;

/* Zeroed, it is ready. */
typedef struct {
    ProspectState state;
    Reason hold;
    char *message; /* what is in the way */
    char *secret;  /* the missing credentials */
} Prospect;

void prospect_clear(Prospect *prospect);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Prospect, prospect_clear)

Prospect prospect_copy(const Prospect *prospect);
const char *prospect_name(const Prospect *prospect);

/* From the record and its namespace's Machines, of which those with another name and VM may be left out. */
Prospect prospect_by_machines(const Record *record, GPtrArray *machines);

/* From what the orphans' decision makes of the Machine that the reclaim would delete. */
Prospect prospect_by_deletion(const OrphanFacts *facts, const Plan *plan);

/* From what the record says of the VM's whereabouts, for a class that is lent to it. */
Prospect prospect_by_class(const Record *record, const MachineClass *lent);

/* The same for all records whose Machines would get the same stand-in, and be held for the same. The caller frees it.
 */
char *prospect_content_key(const Record *record);

/* Whether it is of the kind that the loop reclaims, should its signature hold. `of_vm` are all records of its VM. */
bool prospect_is_automatic(const Record *record, GPtrArray *of_vm, bool has_target, const Policy *policy);

/* When the loop may try again after a reclaim that has not finished; 0 when there has been none. */
gint64 prospect_retry_at(const Record *record);
