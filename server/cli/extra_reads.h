/* Reads the symptoms that no cache has. What Machines share is read once, and what may not be read gets a warning. */
#pragma once

#include "handlers/diagnosis/diagnosis.h"
#include "server/cli/context.h"

/* Zeroed but for the context, nothing has been read. */
typedef struct {
    CliContext *context;
    GHashTable *secrets; /* by name */
    GHashTable *losses;  /* by the Machine's UID */
    GPtrArray *budgets;
    bool budgets_asked, secrets_refused, pods_refused;
} ExtraReads;

void extra_reads_clear(ExtraReads *extra_reads);

/* For a Machine that is not deleting: a Secret that MCM would miss, or NULL. The caller frees it. */
char *extra_reads_missing_secret(ExtraReads *extra_reads, const Machine *machine, const MachineClass *class);

/* For a deleting Machine whose Node is known. Sets `budgets`, and `pods` if they can matter. The caller unrefs the
 * pods. */
void extra_reads_add_drain(ExtraReads *extra_reads, KubeClient *target, Symptoms *symptoms);

/* When the loop reported that the class is missing; 0 once that Event has expired. */
gint64 extra_reads_class_lost_at(ExtraReads *extra_reads, const Machine *machine);
