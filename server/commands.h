/* The commands. */
#pragma once

#include "server/options.h"

#include <stdio.h>

/* The process's exit code. main prints the error, if one is set. */
typedef enum { OUTCOME_DONE, OUTCOME_FAILED, OUTCOME_USAGE, OUTCOME_NEEDS_ATTENTION } Outcome;

typedef Outcome CommandFunction(const Options *options, GError **error);

CommandFunction serve_run, status_run, explain_run, check_run, preserve_run, history_run, rollback_run, certs_run,
    completion_run;

#define MACHINE_COMMANDS (COMMAND_EXPLAIN | COMMAND_PRESERVE) /* their argument is a Machine */
#define CLASS_COMMANDS (COMMAND_HISTORY | COMMAND_ROLLBACK)
#define SHELLS KEYS("bash", "zsh", "fish")

typedef struct {
    const char *name, *argument;
    Command command;
    CommandFunction *run;
    const char *help, *examples;
} CommandInfo;

extern const CommandInfo commands[]; /* ends with a NULL name */

const CommandInfo *command_info(Command command);

/* For 0, the list of commands. */
void command_print_help(Command command, FILE *out);

/* What can follow `words`, of which the last is being typed, in the form that kubectl expects of a plugin. */
void completion_answer(char **words);
