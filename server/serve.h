/* `mcm-keeper serve`: starts everything, minds the deadlines, and stops in order. */
#pragma once

#include "server/config/commands.h"

CommandFunction serve_run;
