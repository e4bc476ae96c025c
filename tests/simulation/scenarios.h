/* Scripted runs without faults, for what takes minutes on a real clock. */
#pragma once

#include <stdbool.h>

/* False for an unknown name. A failure ends the process, as a violation does. */
bool scenario_run(const char *name);
