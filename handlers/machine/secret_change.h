/* MCM waits up to 10 minutes after the provider has failed it, and does not notice a change of the credentials. */
#pragma once

#include "handlers/plan.h"

/* Asks for a wake as an operator would, so that one of a deleting Machine gets the same checks. */
void secret_change_decide(const Machine *machine, const char *secret, Plan *plan);
