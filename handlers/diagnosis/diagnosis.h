/* Why a Machine is stuck. `status`, `explain` and the metric all ask here.
 *
 * A known cause shows at once. Mere slowness shows after MCM's own timeout for that phase. */
#pragma once

#include "handlers/diagnosis/finding.h"
#include "handlers/objects/pod.h"

/* Finds what is wrong on MCM's side. */
void diagnosis_make(const Symptoms *symptoms, Finding *finding);

/* Whether that finding, or else the loop's own reason, is the Machine's reason. */
bool diagnosis_prevails(const Finding *finding, Reason loop_reason, bool is_orphan);

/* Adds the time and the commands to a finding that holds the loop's own reason. */
void diagnosis_complete(const Symptoms *symptoms, Finding *finding);

/* Whether the Machine is unsettled, so that `mcm` counts. */
bool diagnosis_needs_mcm(const Machine *machine, gint64 now);

/* A preserved Machine is as somebody wants it, whatever its phase. */
bool diagnosis_is_preserved(const Machine *machine, gint64 now);

/* Whether a finding with this reason can rest on the Node or its pods. */
bool diagnosis_needs_target(Reason reason);

/* For the next three, `node` may be NULL. */

/* When a drain by MCM that is not over began; 0 for none. Then `budgets` count. */
gint64 diagnosis_draining_since(const Machine *machine, const Node *node);

/* Whether the Node has been Ready with Gardener's taint for too long. */
bool diagnosis_awaits_components(const Machine *machine, const Node *node, gint64 now);

/* What is wrong with the Node, to follow its name, as in " has DiskPressure". NULL for nothing. The caller frees it. */
char *diagnosis_node_fault(const Machine *machine, const Node *node, bool sees_nodes);

/* Whether `pods` can change the finding, given `budgets`. */
bool diagnosis_needs_pods(const Symptoms *symptoms);
bool diagnosis_pod_matters(const Symptoms *symptoms, const Pod *pod);
