/* The product itself: all that `serve` runs but its listeners, with the default flags unless others are given. */
#pragma once

#include "tests/simulation/clock.h"
#include "tests/simulation/cluster.h"

#define KEEPER_USER "system:serviceaccount:shoot:mcm-keeper"

typedef struct {
    bool skips_validation; /* as if that webhook's configuration were gone */
    int probes;
    gint64 probed_at;
} Reviews;

extern Reviews reviews;

void replicas_start(int count, const char *flags);
char *replicas_scrape(void);           /* the caller frees it */
Process *replicas_pick(void);          /* NULL when all are down */
void replicas_crash(Process *process); /* another takes its place, some time later */

/* Admission: changes `object` as the verdict says. False when no webhook was called, or none enforced. */
bool replicas_review(Collection collection, cJSON *object, const cJSON *old, const Writer *writer);
