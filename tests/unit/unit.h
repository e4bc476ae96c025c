/* TEST(name) { ... } defines a test and registers it in the suite of its file. */
#pragma once

#include "handlers/objects/object.h"

#include <CUnit/CUnit.h>

void unit_register(const char *file, const char *name, void (*test)(void));

#define TEST(name)                                                                                                     \
    static void name(void);                                                                                            \
    __attribute__((constructor)) static void register_##name(void) { unit_register(__FILE__, #name, name); }           \
    static void name(void)

/* A fixed "now": 2030-01-01T00:00:00Z. */
#define NOW (1893456000 * SECOND)

extern const Policy unit_policy; /* the flags' defaults */

/* Makes a view from JSON that is written with ' for ". */
void *unit_view(ObjectParser *parse, Kind kind, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Parses text that has to be JSON. */
Json unit_json(const char *text);
