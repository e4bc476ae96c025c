/* The GError domain for input that cannot be used. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define INPUT_ERROR (g_quark_from_static_string("mcm-keeper-input"))

/* Sets `error` and is false, so that a check reads `return fail(error, ...)`. */
#define fail(error, ...) (g_set_error(error, INPUT_ERROR, 0, __VA_ARGS__), false)

/* Adds context in front of an error that is on its way up, and is false. */
#define fail_within(error, ...) (g_prefix_error(error, __VA_ARGS__), false)
