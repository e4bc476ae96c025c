/* What Gardener, operators and the cloud do to a shoot, at random. */
#pragma once

#include "tests/simulation/cloud.h"

/* Leaves some kinds out and makes others common, since one kind can hide what another does. */
void incidents_vary(void);
void incidents_cause_one(void);
void incidents_orphan(const Pool *pool); /* all of its Machines */

/* What an operator does once the faults have stopped: ends pauses, brings back credentials that a class needs, and
 * deletes VMs that were kept. */
void incidents_cure_holds(void);
