/* The GError domain for input that cannot be used. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define INPUT_ERROR (g_quark_from_static_string("mcm-keeper-input"))

/* Sets `error` and is false, so that a check reads `return fail(error, ...)`. */
#define fail(error, ...) (g_set_error(error, INPUT_ERROR, 0, __VA_ARGS__), false)

/* Adds context in front of an error that is on its way up, and is false. */
#define fail_within(error, ...) (g_prefix_error(error, __VA_ARGS__), false)

/* Moves `failure`, which may be NULL, into `error`. Returns whether there was none. */
static inline bool pass_on(GError **failure, GError **error) {
    bool is_none = !*failure;
    if (!is_none)
        g_propagate_error(error, g_steal_pointer(failure));
    return is_none;
}
