/* Puts its class's content on a Machine that is not deleting, takes it off, and saves what a Machine has brought. */
#pragma once

#include "server/controllers/work.h"

/* `class` is NULL when it is missing. */
bool carry_reconcile(Work *work, const Machine *machine, const MachineClass *class, GError **error);
