/* Removes a shoot's stand-ins and placeholder Secrets that no Machine uses or is about to. It does so whether MCM is
 * alive or not, since Gardener waits until no class is left. */
#pragma once

#include "server/controllers/loop.h"

/* The second looks for what an earlier leader has left, and hands it to the first. Metrics count them as one. */
extern const Controller stand_in_sweep_controller, stand_in_search_controller;
