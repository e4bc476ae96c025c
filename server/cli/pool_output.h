/* What `status` and `explain` both say of a pool. */
#pragma once

#include "server/cli/machine_output.h"

/* stuck, progressing or ok. */
const char *pool_output_state(const Pool *pool);

char *pool_output_name(const Pool *pool); /* with its kind, as `explain` takes it. The caller frees it */
char *pool_output_zone(const StatusReport *report, const Pool *pool); /* its class's; the caller frees it */

cJSON *pool_output_json(const StatusReport *report, const Pool *pool);

/* Fails if the command's pool is not in the report. */
bool pool_output_explain(const CliContext *context, const StatusReport *report, GError **error);
