/* The arguments of a command that are no flags. */
#pragma once

#include "server/config/options.h"

/* Stores them in `options`, which borrows them and has its flags already. */
bool operands_read(Options *options, char **operands, GError **error);
