/* Works out one Machine's Case. */
#pragma once

#include "server/cli/survey.h"
#include "server/shoots/shoot.h"

/* What the Machines of one namespace share. */
typedef struct {
    Scene *scene;
    Clues *clues;
    const Instance *instance;
    const WatchedLease *mcm;
    Shoot *shoot; /* with the instance's settings, its target if we reach that, and lists for caches */
    Target target;
} Surroundings;

/* `record` is the Machine's own, or NULL. */
Case *case_make(const Surroundings *around, const Machine *machine, const Record *record);
void case_free(void *data);
