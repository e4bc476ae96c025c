/* What `status` and `explain` both say of a Machine, a Node or a record. */
#pragma once

#include "server/cli/output.h"
#include "server/cli/survey.h"

/* orphaned, paused, no-class, invalid, stuck, preserved, deleting or ok. */
const char *report_state(const Case *one);

const char *report_preserve(const Case *one);        /* the effective value */
const char *report_preserve_holder(const Case *one); /* Machine or Node; "" without a value */
const char *report_mcm(const Case *one);             /* alive, down, unknown or assumed-alive */

void report_add_advice(Table *table, const Finding *finding);

cJSON *report_machine_json(const Case *one);
cJSON *report_node_json(const NodeCase *one);
cJSON *report_record_json(const Record *record);
