/* The state of Machines and pools now, from live objects, the loop's own decisions and the diagnosis. */
#pragma once

#include "handlers/diagnosis/nodes.h"
#include "handlers/objects/record.h"
#include "handlers/pools/pool.h"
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

/* It borrows from the context, until the next report is gathered. */
typedef struct {
    GPtrArray *machines;  /* of MachineStatus, by namespace and name */
    GPtrArray *examined;  /* of Examined: the same, as pools and summaries take them */
    GPtrArray *pools;     /* of Pool, by namespace and name; none unless the report has all Machines */
    GPtrArray *nodes;     /* of NodeFinding */
    GPtrArray *released;  /* of Record: those whose Machine is gone */
    GPtrArray *releasing; /* of Record: the others */
    GPtrArray *groups;    /* which the pools borrow */
    GPtrArray *unselected, *unselected_examined; /* Machines that only the pools still borrow */
    Store *classes;                              /* NULL when they cannot be read */
} StatusReport;

/* Covers the command's Machine, or else all that it selects. Only the Machines are indispensable. */
bool status_report_gather(StatusReport *report, CliContext *context, GError **error);

void status_report_clear(StatusReport *report);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(StatusReport, status_report_clear)
