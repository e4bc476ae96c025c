/* Narrows a report to what --pool and --reason select. The API server has applied --selector already. */
#pragma once

#include "server/cli/status_report.h"

/* Fails for a pool that does not exist. */
bool status_filter_apply(StatusReport *report, CliContext *context, GError **error);
