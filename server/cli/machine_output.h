/* What `status` and `explain` both say of a Machine, a Node or a record. */
#pragma once

#include "server/cli/output.h"
#include "server/cli/status_report.h"

/* orphaned, paused, no-class, invalid, stuck, preserved, deleting or ok. */
const char *machine_output_state(const MachineStatus *one);

const char *machine_output_preserve(const MachineStatus *one);        /* the effective value */
const char *machine_output_preserve_holder(const MachineStatus *one); /* Machine or Node; "" without a value */
const char *machine_output_mcm(const MachineStatus *one);             /* alive, down, unknown or assumed-alive */

void machine_output_add_advice(Table *table, const Finding *finding);

void machine_output_set_advice(cJSON *object, const Finding *finding);
void machine_output_set_finding(cJSON *object, const Finding *finding);
cJSON *machine_output_json(const MachineStatus *one);
cJSON *machine_output_node_json(const NodeFinding *one);
