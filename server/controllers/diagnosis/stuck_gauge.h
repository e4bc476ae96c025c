/* Counts the stuck Machines when somebody scrapes. It reads the caches, and starts nothing. */
#pragma once

#include "server/controllers/loop.h"

extern const Controller stuck_gauge_controller;
