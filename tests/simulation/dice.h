/* Chance. It is GLib's global generator, as the product's jitter is, so one seed fixes a whole episode. */
#pragma once

#include <glib.h>
#include <stdbool.h>

static inline bool dice_chance(double probability) { return g_random_double() < probability; }

/* Both ends included. */
static inline gint64 dice_between(gint64 low, gint64 high) {
    return low + (gint64)(g_random_double() * (double)(high - low + 1));
}

static inline void *dice_pick(const GPtrArray *array) {
    return array->len ? array->pdata[dice_between(0, array->len - 1)] : NULL;
}
