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
} NamespaceInputs;

/* `record` is the Machine's own, or NULL. */
MachineStatus *machine_status_new(const NamespaceInputs *inputs, const Machine *machine, const Record *record);
void machine_status_free(void *data);
