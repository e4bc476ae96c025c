/* Works out one MachineStatus. */
#pragma once

#include "server/cli/status_report.h"
#include "server/controllers/deletion/release_limiter.h"
#include "server/shoots/client.h"

/* What the Machines of one namespace share. */
typedef struct {
    CliContext *context;
    ExtraReads *extra_reads;
    const Instance *instance;
    McmLiveness *mcm;
    ShootClient *client; /* with the instance's settings, its target if we reach that, and lists for caches */
    ReleaseLimiter *limiter;
    Target target;
    bool needs_mcm;  /* see pools_can_do_without_mcm() */
    bool sees_nodes; /* and they are these Machines' */
    const Failures *failures;
    GHashTable *reported; /* see extra_reads_findings(); NULL when the leader has none here */
} NamespaceInputs;

/* The leader's finding, if it has one. `machine` is NULL unless `about` is one. */
bool namespace_inputs_reported(const NamespaceInputs *inputs, const Object *about, const Machine *machine,
                               Finding *finding);

/* `record` is the Machine's own, or NULL. */
MachineStatus *machine_status_new(const NamespaceInputs *inputs, const Machine *machine, const Record *record);
void machine_status_free(void *data);
