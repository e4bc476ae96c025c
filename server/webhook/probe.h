/* Learns whether the API server calls our webhooks, by writes that are dry runs. They fail open, so nothing else tells.
 */
#pragma once

#include "handlers/objects/node.h"
#include "server/config/description.h"
#include "server/kube/api.h"

#define PROBE_INTERVAL (5 * MINUTE)
#define PROBE_SPACING (4 * SECOND) /* each costs three handshakes, which is most of what an idle seed does */

/* Each sets its pair of `reach`. If the write fails, a webhook that has not answered stays untried. */
bool probe_control(KubeClient *control, const char *namespace, const Policy *policy, Reach reach[WEBHOOK_COUNT],
                   GError **error);
bool probe_target(KubeClient *target, const Node *any, const Policy *policy, Reach reach[WEBHOOK_COUNT],
                  GError **error);

/* Until the next probe of one of that many shoots. If they are too many for the interval, they take turns. */
gint64 probe_delay(const char *namespace, guint shoots, gint64 now);
