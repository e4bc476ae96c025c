/* How the commands show a record. */
#pragma once

#include "server/cli/record_report.h"
#include "server/cli/story.h"

cJSON *record_output_json(const Record *record);

/* The same with its feasibility, under `reclaim`. */
cJSON *record_output_status_json(const RecordStatus *one);

/* What a person looks for at the provider. The caller frees these. */
char *record_output_where(const Record *record);
char *record_output_vm(const Record *record);

/* `explain` for the newest record of the command's Machine. */
bool record_output_explain(CliContext *context, const Story *story, GError **error);
