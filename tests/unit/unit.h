/* TEST(name) { ... } defines a test and registers it in the suite of its file. */
#pragma once

#include "handlers/objects/write.h"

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

/* The value that a write sets at `keys`, or NULL. */
const cJSON *unit_writes(const Write *write, const char *const *keys);

/* A table's row is a number, with a digit for each column. This takes the next digit. */
size_t unit_digit(size_t *number, size_t base);

/* Checks every row. `holds` takes all of its digits; `rows` has to be the product of their bases. */
typedef bool RowCheck(size_t *digits);
void unit_table(RowCheck *holds, size_t rows);
