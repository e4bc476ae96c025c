/* Runs a program that obtains credentials. Its standard error is ours. */
#pragma once

#include "handlers/base/error.h"
#include "server/base/sync.h"

/* Appends its standard output to `output`. A NULL `environment` is ours, and only an `interactive` program gets our
 * standard input. The error is a G_SPAWN_ERROR if the program could not be started. */
bool subprocess_run(char **arguments, char **environment, bool interactive, Sleeper *stop, GString *output,
                    GError **error);
