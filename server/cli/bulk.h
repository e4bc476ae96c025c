/* What `wake`, `release` and `preserve` share: they select Machines, and act on each whatever becomes of the others. */
#pragma once

#include "server/cli/results.h"
#include "server/cli/status_report.h"

typedef struct {
    CliContext context;
    StatusReport report; /* only for a selection by flags */
    GPtrArray *machines; /* of Machine */
    GPtrArray *missing;  /* the names that are no Machine's */
    Results results;
} Bulk;

/* Fails when it selects no Machine. */
bool bulk_begin(Bulk *bulk, const Options *options, GError **error);
void bulk_clear(Bulk *bulk);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Bulk, bulk_clear)

/* Adds one result, or else fails. */
typedef bool BulkAction(Bulk *bulk, const Machine *machine, GError **error);

/* `activity` is for the progress, as in "Waking". */
Outcome bulk_run(Bulk *bulk, const char *activity, BulkAction *action);

/* Is true, so that an action can end with it. */
bool bulk_add(Bulk *bulk, const char *name, const char *result, const char *format, ...) G_GNUC_PRINTF(4, 5);

/* A patch for this Machine in any version. MCM writes to a stuck one all the time. */
Write *bulk_patch(const Machine *machine);

/* With --dry-run, the API server only says what it would do. */
bool bulk_write(const Bulk *bulk, Write *write, GError **error);
