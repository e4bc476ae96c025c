/* Decisions about stamps: wakes for a class's Machines, and repair of what the webhook missed. */
#pragma once

#include "handlers/objects/machine_class.h"
#include "handlers/reconcile/plan.h"

/* The stamp of `class` that `machine` was last woken for; 0 if it has seen only an earlier namesake. */
gint64 stamps_seen_by(const Machine *machine, const MachineClass *class);

/* `highest_seen` is the highest stamps_seen_by() among the class's Machines. */
void stamps_decide_class(const MachineClass *class, gint64 highest_seen, Plan *plan);

/* `class` is NULL when it is missing. */
void stamps_decide_machine(const Machine *machine, const MachineClass *class, Plan *plan);
