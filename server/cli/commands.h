/* The commands that run once and end. Each has a file of its name. */
#pragma once

#include "server/config/commands.h"

CommandFunction status_run, explain_run, check_run, preserve_run, history_run, rollback_run, certs_run, completion_run;
CommandFunction records_run, records_close_run, reclaim_run, log_run, wake_run, release_run;

/* What can follow `words`, of which the last is being typed, in the form that kubectl expects of a plugin. */
void completion_answer(char **words);
