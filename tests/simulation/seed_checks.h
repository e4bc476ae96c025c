/* What must hold on a seed, beside all that must hold in its first shoot. */
#pragma once

#include "tests/simulation/cluster.h"

void seed_check_change(const Change *change);

/* Returns the number of the token. */
int seed_check_request(const struct ModelShoot *shoot, const char *token);

/* Waits for a wake and an uncordon in a shoot that is well. Only while the control cluster has no faults. */
void seed_check_promptness(struct ModelShoot *shoot);

const char *seed_unfinished(void); /* what the keeper has yet to do in any shoot, or NULL */
