/* How `status` and `explain` print: aligned columns, or JSON. */
#pragma once

#include "server/cli/diagnosis.h"

/* orphaned, paused, no-class, preserved, invalid, stuck, deleting or ok. */
const char *report_state(const Diagnosis *diagnosis);

const char *report_preserve(const Diagnosis *diagnosis); /* the effective value */

cJSON *report_machine_json(const Diagnosis *diagnosis);
cJSON *report_record_json(const Record *record);
void report_print_json(const cJSON *value);

/* A table is an array of rows, each a string vector. Cells are made printable; "" becomes <none>. */
GPtrArray *report_table_new(void);
void report_add_row(GPtrArray *table, const char *const *cells);
void report_print_table(GPtrArray *table);

ShortText report_age(gint64 instant);
void report_warn_about_target(const Survey *survey);
