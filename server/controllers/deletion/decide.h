/* Gathers what the decision about a deleting Machine asks for, until it asks for no more. The loop and the commands
 * share this. */
#pragma once

#include "server/controllers/deletion/reader.h"

/* Fills both. If the Machine is gone or MCM has let go of it, the plan is empty and facts->machine is NULL. */
bool deletion_decide(FactReader *reader, OrphanFacts *facts, Plan *plan, GError **error);
