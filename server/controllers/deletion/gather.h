/* Fills OrphanFacts with all that a reader wants. */
#pragma once

#include "server/controllers/deletion/reader.h"

/* It stops at the Machine if that is gone. */
bool gather_facts(FactReader *reader, OrphanFacts *facts, GError **error);
