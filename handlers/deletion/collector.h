/* MCM's collector deletes, undrained, each VM that some class can list and no Machine owns. A stand-in is such a class,
 * so it can cost VMs that we would not delete unasked. */
#pragma once

#include "handlers/deletion/orphan_facts.h"

/* Whether `class` has the provider and the credentials of `content`. It is of use only if its own Secret exists. */
bool collector_is_sibling(const MachineClass *class, const char *content);

/* Whether a sibling lists all VMs that a stand-in with `content` would. */
bool collector_lists_the_same(const MachineClass *sibling, const char *content);

/* The records, and the Nodes without one, of the VMs that somebody may be keeping. All three are one namespace's, and
 * without `nodes`, only the records count. A VM that is being reclaimed does not. The array holds references. */
GPtrArray *collector_find_vms_at_risk(const Machine *orphan, GPtrArray *records, GPtrArray *machines, GPtrArray *nodes);

bool collector_has_vms_at_risk(const OrphanFacts *facts);

/* Names the first of those VMs, and says how to give them up. It starts with a space; the caller frees it. */
char *collector_describe(GPtrArray *other_vms);
