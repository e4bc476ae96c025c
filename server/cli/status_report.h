/* The forms in which `status` prints a survey. */
#pragma once

#include "server/cli/report.h"

bool status_is_notable(const char *state);

/* The cases that need attention, the worst first. It borrows them. */
GPtrArray *status_notable(const Survey *survey);

/* The first cell is the namespace, which is left out when there is only one. */
void status_add_cells(Table *table, const Scene *scene, const char *const *cells);
void status_add_header(Table *table, const Scene *scene);
void status_add_row(Table *table, const Scene *scene, const Case *one);

/* In the form that -o asks for. `table` is for the Machines, and keeps the widths of their columns. */
void status_print(const Scene *scene, const Survey *survey, Table *table);
