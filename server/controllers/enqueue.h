/* How any controller enqueues a Machine or a sweep. */
#pragma once

#include "server/controllers/loop.h"

void enqueue_machine(Loop *loop, const Machine *machine, const char *reason);
void enqueue_machine_in(Loop *loop, const Machine *machine, gint64 delay, const char *reason);
void enqueue_machines(Loop *loop, GPtrArray *machines, const char *reason);            /* takes `machines` */
void enqueue_deleting_machines(Loop *loop, const char *namespace, const char *reason); /* "" is all */

/* Paced, since a shoot's administrators can change Nodes at will. Only that shoot's informer may call this. */
void enqueue_machine_for_node(Loop *loop, Shoot *shoot, const Machine *machine, gint64 delay, const char *reason);

/* A sweep has one key for each shoot, and waits a moment so that a burst of changes costs one run. */
void enqueue_sweep(Loop *loop, const Controller *sweep, const char *namespace, const char *reason);
