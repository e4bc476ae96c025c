/* Why a Machine is stuck. `status`, `explain` and the metric all ask here.
 *
 * A known cause shows at once. Mere slowness shows after MCM's own timeout for that phase. */
#pragma once

#include "handlers/diagnosis/finding.h"

/* Finds what is wrong on MCM's side. */
void diagnosis_make(const Symptoms *symptoms, Finding *finding);

/* Whether that finding, or else the loop's own reason, is the Machine's reason. */
bool diagnosis_prevails(const Finding *finding, Reason loop_reason, bool is_orphan);

/* Adds the time and the commands to a finding that holds the loop's own reason. */
void diagnosis_complete(const Symptoms *symptoms, Finding *finding);

/* Whether the Machine is unsettled, so that `mcm` counts. */
bool diagnosis_needs_mcm(const Machine *machine, gint64 now);

/* Whether `pods` can change the finding, given `budgets`. */
bool diagnosis_needs_pods(const Symptoms *symptoms);

/* For a Node that has been deleting for long, and is none of `machines`'. False for any other. */
bool diagnosis_of_node(const Node *node, GPtrArray *machines, gint64 now, Finding *finding);
