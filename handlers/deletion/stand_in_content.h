/* Which content a stand-in gets. That is the class's latest, unless it is lost or looks for VMs elsewhere.
 *
 * A stand-in is named after the fingerprint of the content that says where it looks. */
#pragma once

#include "handlers/deletion/orphan_facts.h"

/* Of the latest content of the Machine's own class; "" when none is known. */
const char *stand_in_latest_fingerprint(const OrphanFacts *facts);

/* Whether the Machine keeps the stand-in that it has, whatever content turns up. */
bool stand_in_is_final(const OrphanFacts *facts);

/* Whether the stand-in is known to look where the VM was made. */
bool stand_in_locates_vm(const OrphanFacts *facts);

/* The snapshot that stand_in_choose() needs as `created`, or "". `snapshot` and `earlier` have been looked for. */
const char *stand_in_wanted_created(const OrphanFacts *facts);

/* Sets `substitute` and `uses_earlier`. With a substitute, it changes `stand_in_name`, and `stand_in` no longer counts.
 */
void stand_in_choose(OrphanFacts *facts);
