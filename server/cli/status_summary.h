/* The first screen of `status`: the pools that need attention, the causes with their counts, and what is on its way. */
#pragma once

#include "server/cli/status_report.h"

/* Returns whether it has printed anything. */
bool status_summary_print(const CliContext *context, const StatusReport *report);

/* Adds "pools", "progressing" and "summaries". */
void status_summary_add_json(cJSON *out, const StatusReport *report);

/* A sentence that counts what is neither settled nor stuck; NULL for nothing. The caller frees it. */
char *status_summary_on_the_way(const StatusReport *report);
