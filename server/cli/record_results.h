/* What `reclaim` and `records close` share. */
#pragma once

#include "server/cli/record_report.h"
#include "server/cli/results.h"

/* Opens the context, and gathers the records that the command names. To name none is an error. */
bool record_results_begin(Results *results, CliContext *context, RecordReport *report, const Options *options,
                          GError **error);

void record_results_add(Results *results, const Record *record, const char *result, const char *format, ...)
    G_GNUC_PRINTF(4, 5);
