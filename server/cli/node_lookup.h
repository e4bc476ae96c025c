/* Which Machine `explain node/NAME` is about. */
#pragma once

#include "server/cli/context.h"

/* Finds the Machine that has the Node, or else the last that had it. The caller frees both names. */
bool node_lookup_machine(CliContext *context, const char *node, char **namespace, char **machine, GError **error);
