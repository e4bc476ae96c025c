/* Counts the stuck Machines and pools when somebody scrapes. It reads the caches, and starts nothing. */
#pragma once

#include "server/controllers/loop.h"

extern const Controller stuck_gauge_controller;
