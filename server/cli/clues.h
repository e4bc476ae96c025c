/* Reads the symptoms that no cache has. What Machines share is read once, and what may not be read is remarked on. */
#pragma once

#include "handlers/diagnosis/diagnosis.h"
#include "server/cli/scene.h"

/* Zeroed but for the scene, nothing has been read. */
typedef struct {
    Scene *scene;
    GHashTable *secrets; /* by name */
    GHashTable *losses;  /* by the Machine's UID */
    GPtrArray *budgets;
    bool budgets_asked, secrets_refused, pods_refused;
} Clues;

void clues_clear(Clues *clues);

/* For a Machine that is not deleting: a Secret that MCM would miss, or NULL. The caller frees it. */
char *clues_missing_secret(Clues *clues, const Machine *machine, const MachineClass *class);

/* For a deleting Machine whose Node is known. Sets `budgets`, and `pods` if they can matter. The caller unrefs the
 * pods. */
void clues_add_drain(Clues *clues, KubeClient *target, Symptoms *symptoms);

/* When the loop reported that the class is missing; 0 once that Event has expired. */
gint64 clues_class_lost_at(Clues *clues, const Machine *machine);
