/* Kubernetes Events, without repeats.
 *
 * An Event's name is a hash of what it says, so the API server itself tells us, also after a restart,
 * whether it has been said. */
#pragma once

#include "server/kube/api.h"

typedef struct {
    const Object *about; /* the Event goes into its namespace */
    const char *reason, *message;
    bool warning;
    const char *occasion; /* tells an action from an earlier one with the same words; NULL for a state */
    bool may_exist;       /* so ask first: a restart must not write what was said before it */
} Event;

/* The whole object, for a caller that keeps one Event up to date itself. */
cJSON *event_build(const Event *event, const char *name);

bool event_emit(KubeClient *client, const Event *event, const _Atomic gint64 *fence, GError **error);
