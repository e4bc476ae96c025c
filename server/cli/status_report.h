/* The state of Machines now, from live objects, the loop's own decisions and the diagnosis. */
#pragma once

#include "handlers/objects/record.h"
#include "server/cli/extra_reads.h"

typedef struct {
    Machine *machine;
    Node *node; /* NULL when there is none to be seen */
    bool lacks_class, is_orphan;
    Finding finding; /* its reason, whoever gave it */
    Finding besides; /* what is wrong on MCM's side too, while the loop's reason stands */
    bool step_is_due;
    Record *record; /* while it is releasing; else NULL */
    Plan stamps;    /* a stamp or a wake that is still to come */
    const Instance *instance;
    McmLiveness *mcm; /* NULL when it is assumed to be alive */
} MachineStatus;

typedef struct {
    Node *node;
    Finding finding;
} NodeStatus;

/* It borrows from the context, until the next report is gathered. */
typedef struct {
    GPtrArray *machines;  /* of MachineStatus, by namespace and name */
    GPtrArray *nodes;     /* of NodeStatus */
    GPtrArray *released;  /* of Record: those whose Machine is gone */
    GPtrArray *releasing; /* of Record: the others */
} StatusReport;

/* Covers the command's Machine, or else all that its selector takes. Only the Machines are indispensable. */
bool status_report_gather(StatusReport *report, CliContext *context, GError **error);

void status_report_clear(StatusReport *report);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(StatusReport, status_report_clear)
