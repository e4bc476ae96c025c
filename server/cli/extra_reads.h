/* Reads the symptoms that no cache has. What Machines share is read once, and what may not be read gets a warning. */
#pragma once

#include "handlers/diagnosis/diagnosis.h"
#include "handlers/diagnosis/finding_event.h"
#include "server/cli/context.h"

/* Zeroed but for the context, nothing has been read. */
typedef struct {
    CliContext *context;
    GHashTable *secrets;  /* by name */
    GHashTable *losses;   /* by the Machine's UID */
    GHashTable *findings; /* of FindingEvent, by the UID of what it is about */
    GPtrArray *budgets, *creations;
    const KubeClient *target; /* which the budgets and `pods_refused` are about */
    bool budgets_asked, secrets_refused, pods_refused, namespaces_refused;
} ExtraReads;

void extra_reads_clear(ExtraReads *extra_reads);

/* For a Machine that is not deleting: a Secret that MCM would miss, or NULL. The caller frees it. */
char *extra_reads_missing_secret(ExtraReads *extra_reads, const Machine *machine, const MachineClass *class);

/* For a Machine whose Node is known. Sets `budgets` and `pods` if they can matter. The caller unrefs the pods. */
void extra_reads_add_pods(ExtraReads *extra_reads, KubeClient *target, Symptoms *symptoms);

bool extra_reads_is_terminating(ExtraReads *extra_reads, const char *namespace);

/* The leader's Events that hold findings, by the UID of what they are about. */
GHashTable *extra_reads_findings(ExtraReads *extra_reads);

/* Of WholeObject: MCM's Events that tell of a MachineSet's creating a Machine. */
GPtrArray *extra_reads_creations(ExtraReads *extra_reads);

/* When the loop reported that the class is missing; 0 once that Event has expired. */
gint64 extra_reads_class_lost_at(ExtraReads *extra_reads, const Machine *machine);
