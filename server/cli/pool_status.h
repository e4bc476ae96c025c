/* Works out the pools of one namespace. */
#pragma once

#include "server/cli/machine_status.h"

/* Of Pool. It borrows `groups` and `examined`, which has all of the namespace's Machines. */
GPtrArray *pool_status_gather(const NamespaceInputs *inputs, GPtrArray *groups, GPtrArray *examined);
