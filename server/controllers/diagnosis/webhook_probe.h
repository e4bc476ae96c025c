/* Has the leader probe its webhooks at intervals. */
#pragma once

#include "server/config/description.h"
#include "server/controllers/loop.h"

#define FIRST_PROBE_DELAY (15 * SECOND) /* for a new install's caBundle and endpoints to reach the API server */

extern const Controller webhook_probe_controller;

void webhook_probe_enqueue(Loop *loop, const char *namespace, gint64 delay);

/* Outside a seed, the probe of this one namespace speaks for all. */
const char *webhook_probe_namespace(const Loop *loop);

/* Sets `reach` and `is_refused` as last probed in this term. `shoot` may be NULL. */
void webhook_probe_result(Shoot *shoot, Health *health);
