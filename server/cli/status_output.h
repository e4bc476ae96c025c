/* The forms in which `status` prints a report. */
#pragma once

#include "server/cli/machine_output.h"

bool status_is_notable(const char *state);

/* The first cell is the namespace, which is left out when there is only one. */
void status_add_cells(Table *table, const CliContext *context, const char *const *cells);
void status_add_header(Table *table, const CliContext *context);
void status_add_row(Table *table, const CliContext *context, const MachineStatus *one);

/* In the form that -o asks for. `table` is for the Machines, and keeps the widths of their columns. */
void status_print(const CliContext *context, const StatusReport *report, Table *table);
