/* What happens to a seed's shoots. The second of them is spared, and always healthy. */
#pragma once

#include "tests/simulation/shoots.h"

#define HEALTHY_SHOOT ((ModelShoot *)shoots->pdata[1])

void seed_incidents_cause_one(void);
void seed_incidents_slow_down_all(void); /* at the same moment, and each with a Machine to uncordon */
void seed_incidents_end(void);           /* all that are left are awake, enforced and quick again */
