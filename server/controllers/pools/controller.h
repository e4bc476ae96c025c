/* Remembers the Machines that have failed to start, which MCM replaces within seconds. Every replica does that, so a
 * new leader knows of them too. */
#pragma once

#include "handlers/pools/diagnosis.h"
#include "server/controllers/loop.h"

extern const Controller pools_controller;

/* Diagnoses each of the shoot's pools with that memory. */
void pools_diagnose(Shoot *shoot, GPtrArray *pools, PoolSymptoms symptoms);
