/* The last resort: record the VM, drain and delete the Node, and let the Machine go. */
#pragma once

#include "handlers/deletion/orphan_facts.h"

#define RELEASE_LIMIT_WINDOW HOUR

/* Why MCM cannot finish the deletion, as a clause. The caller frees it. */
char *release_cause(const OrphanFacts *facts);

bool release_is_within_limits(const Releases *releases, const Policy *policy);

/* For an orphan that is due, or that an operator has asked for. FACT_RECORD is known. */
void release_decide(const OrphanFacts *facts, const Policy *policy, Plan *plan);

/* For an operator's release of an orphan that has a `vm_user`. */
void release_leaving_vm_to_its_user(const OrphanFacts *facts, Plan *plan);
