/* Which Machine `explain node/NAME` is about. */
#pragma once

#include "server/cli/context.h"

typedef struct {
    char *namespace, *name;
    char *stored_in; /* the namespace of the journal or record that tells of it; NULL while it exists */
} FoundMachine;

void found_machine_clear(FoundMachine *found);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(FoundMachine, found_machine_clear)

/* Finds the Machine that has the Node, or else the last that had it. */
bool node_lookup_machine(CliContext *context, const char *node, FoundMachine *found, GError **error);
