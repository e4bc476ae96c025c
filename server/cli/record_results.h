/* What a command has done with each record. As text, each result is printed as soon as it is known. */
#pragma once

#include "server/cli/record_report.h"
#include "server/config/commands.h"

typedef struct {
    const CliContext *context;
    cJSON *all;
    guint failures;
    GHashTable *told; /* the warnings that were printed before the end */
} RecordResults;

void record_results_clear(RecordResults *results);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RecordResults, record_results_clear)

/* Opens the context, and gathers the records that the command names. To name none is an error. */
bool record_results_begin(RecordResults *results, CliContext *context, RecordReport *report, const Options *options,
                          GError **error);

/* `result` is one word. "refused" and "failed" count as failures. */
void record_results_add(RecordResults *results, const Record *record, const char *result, const char *format, ...)
    G_GNUC_PRINTF(4, 5);

/* Prints the counts, or all as data. */
Outcome record_results_end(const RecordResults *results);
