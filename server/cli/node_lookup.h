/* Which Machine `explain node/NAME` is about. */
#pragma once

#include "server/cli/context.h"

/* The name of the Machine that has the Node, or else of the last that had it; NULL on failure. The caller frees it. */
char *node_lookup_machine(CliContext *context, const char *node, GError **error);
