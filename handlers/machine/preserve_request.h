/* The steps of `mcm-keeper preserve`. A plan without a step means that the request is met. */
#pragma once

#include "handlers/machine/preservation.h"

/* `node` is NULL when there is none. */
void preserve_request_start(const Machine *machine, const Node *node, gint64 until, Plan *plan);
void preserve_request_stop(const Machine *machine, const Node *node, Plan *plan);

Write *preserve_request_set_expiry(const Machine *machine, gint64 until);
