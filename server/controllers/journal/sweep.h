/* With --all-namespaces, the journals lie in our own namespace and would outlast theirs. This deletes those in which
 * each entry has run out. */
#pragma once

#include "server/controllers/loop.h"

extern const Controller journal_sweep_controller;
