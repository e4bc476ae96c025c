/* Decides which stand-ins and placeholders may go. */
#pragma once

#include "handlers/objects/machine_class.h"
#include "handlers/plan.h"

/* Whether `machine` uses a stand-in or a placeholder, or may be about to. `class` is its own, or NULL. */
bool sweep_stand_in_is_wanted_by(const Machine *machine, const MachineClass *class, const Object *lent);
bool sweep_placeholder_is_used_by(const MachineClass *class, const Object *placeholder);

/* Plans the next step in removing a stand-in or a placeholder that nobody wants. */
void sweep_decide_removal(const Object *object, Plan *plan);
