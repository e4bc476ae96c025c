/* The operating system's limits on threads and on open files. */
#pragma once

#include <stdbool.h>

/* Tries to have one more of each. */
bool os_limits_are_reached(void);
