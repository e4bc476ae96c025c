/* How the commands print. Whatever comes from a cluster is made harmless to a terminal first. */
#pragma once

#include "handlers/base/json_build.h"
#include "handlers/base/times.h"
#include "server/config/options.h"

#define MAX_COLUMNS 12

/* Zeroed, it is empty. Its columns never shrink, so rows that are printed later line up with earlier ones. */
typedef struct {
    GPtrArray *rows; /* of string vectors: those that are not printed yet */
    glong widths[MAX_COLUMNS];
} Table;

void table_add(Table *table, const char *const *cells); /* "" becomes <none> */
void table_add_line(Table *table, const char *label, const char *format, ...) G_GNUC_PRINTF(3, 4);
void table_print(Table *table);
void table_clear(Table *table);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Table, table_clear)

/* Prints running text in lines of 80 columns at most, each with that indent. */
void output_paragraph(int indent, const char *text);

/* Whether -o asks for JSON or YAML, and the value in that form. */
bool output_is_data(const Options *options);
bool output_is_wide(const Options *options);
void output_print_data(const Options *options, const cJSON *value);

/* A value that was read, as a tree that can be printed in either form. Numbers stay as they are spelled. */
cJSON *output_copy(Json value);

/* These leave out a text that is NULL or empty, and a time that is 0. */
void output_set_text(cJSON *object, const char *key, const char *text);
void output_set_time(cJSON *object, const char *key, gint64 instant);

ShortText output_age(gint64 instant); /* <unknown> for 0 */

/* On a terminal, says what is being waited for, until the next call. NULL takes that away. */
void output_progress(const char *text);
