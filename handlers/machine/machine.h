/* The decision for a Machine that is not an orphan, its stamps aside. */
#pragma once

#include "handlers/objects/machine_class.h"
#include "handlers/objects/node.h"
#include "handlers/plan.h"

/* `node` is NULL when there is none to be seen. */
void machine_decide(const Machine *machine, bool has_class, const Node *node, const Policy *policy, gint64 now,
                    Plan *plan);

/* Holds that apply to an orphan too. When they return true, they have filled the plan. */
bool hold_if_paused(const Machine *machine, Plan *plan);
bool hold_for_class_kind(const Machine *machine, Plan *plan);
