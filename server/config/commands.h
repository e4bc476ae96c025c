/* The commands. */
#pragma once

#include "server/config/options.h"

#include <stdio.h>

/* The process's exit code. main prints the error, if one is set. */
typedef enum { OUTCOME_DONE, OUTCOME_FAILED, OUTCOME_USAGE, OUTCOME_NEEDS_ATTENTION, OUTCOME_CANNOT_TELL } Outcome;

typedef Outcome CommandFunction(const Options *options, GError **error);

#define BULK_COMMANDS (COMMAND_WAKE | COMMAND_RELEASE | COMMAND_PRESERVE) /* their arguments are Machines */
#define CLASS_COMMANDS (COMMAND_HISTORY | COMMAND_ROLLBACK)
#define RECORD_COMMANDS (COMMAND_CLOSE | COMMAND_RECLAIM) /* theirs are the Machines of records */
#define SHELLS KEYS("bash", "zsh", "fish")

typedef struct {
    const char *name, *argument;
    Command command;

    const char *help, *examples;
} CommandInfo;

extern const CommandInfo commands[]; /* ends with a NULL name */

const CommandInfo *command_info(Command command);

/* For 0, the list of commands. */
void command_print_help(Command command, FILE *out);
