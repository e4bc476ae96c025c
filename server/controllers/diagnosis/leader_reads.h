/* The symptoms that no cache has: pods, disruption budgets, and whether the namespace is being deleted. The leader
 * reads them only for the Machines that are held up, and remembers them for the gauges. */
#pragma once

#include "handlers/diagnosis/summary.h"
#include "server/controllers/loop.h"

/* `examined` are all of the shoot's Machines. Returns whether anything was asked for. A read that fails is logged. */
bool leader_reads_refresh(Shoot *shoot, GPtrArray *examined, McmState mcm);

/* Whether something that is wanted could not be read the last time. */
bool leader_reads_have_failed(Shoot *shoot);

/* Adds them to the symptoms of a Machine, which hold references until the second call. */
void leader_reads_recall(Shoot *shoot, Symptoms *symptoms);
void leader_reads_put_back(Symptoms *symptoms);
