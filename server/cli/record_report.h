/* The records of VMs, and whether each VM can be reclaimed now. */
#pragma once

#include "handlers/reclaim/feasibility.h"
#include "server/cli/context.h"
#include "server/shoots/client.h"

/* With RECORD_INDEXES. It may have those of other namespaces too. What cannot be read is warned of. */
Store *cli_records_read(CliContext *context);

/* What has been read of one namespace. */
typedef struct {
    const Instance *instance;
    McmState mcm;
    Caches caches;
    ShootClient client;
    GHashTable *feasibilities; /* those worked out so far, by feasibility_content_key() */
} RecordNamespace;

typedef struct {
    Record *record;
    RecordNamespace *namespace;
    Feasibility feasibility;
    Write *creation;   /* of its Machine; NULL unless the feasibility is ready */
    bool borrows;      /* the class that --class names */
    bool is_automatic; /* the loop reclaims it by itself, unless the record was forged */
} RecordStatus;

typedef struct {
    CliContext *context;
    Store *stored;
    GHashTable *namespaces; /* of RecordNamespace */
    GPtrArray *records;     /* of RecordStatus, by namespace and Machine. None has its old Machine any more */
} RecordReport;

/* Takes the records of those Machines, or with no names all. It fails for a name that has none. The instances have
 * been found. */
bool record_report_gather(RecordReport *report, CliContext *context, const char *const *names, GError **error);

/* Sets the feasibilities. With `together`, each holds provided that all of the report's records are reclaimed. */
bool record_report_assess(RecordReport *report, bool together, GError **error);

void record_report_clear(RecordReport *report);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RecordReport, record_report_clear)
