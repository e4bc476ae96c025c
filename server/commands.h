/* The commands. A failure is printed by main, which then exits 1. */
#pragma once

#include "server/options.h"

typedef bool CommandFunction(const Options *options, GError **error);

CommandFunction serve_run, status_run, explain_run, certs_run;
