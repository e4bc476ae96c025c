/* Gathers what a stand-in is made of: a content and its Secrets. */
#pragma once

#include "server/controllers/deletion/reader.h"

GatherFunction gather_stand_in, gather_snapshot, gather_secrets;

/* A class with the provider and credentials of the facts' content, and whose own Secret exists. With `in_same_place` it
 * also lists the same VMs; without, it has a Secret to lend. `found` gets a reference, or NULL. */
bool gather_sibling(FactReader *reader, const OrphanFacts *facts, bool in_same_place, MachineClass **found,
                    GError **error);
