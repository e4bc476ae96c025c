/* Keeps workers away from a target that does not answer, but for one at a time that tries it. */
#pragma once

#include "server/base/sync.h"
#include "server/kube/status.h"

#define TARGET_TIMEOUT (10 * SECOND) /* for a read */

/* Zeroed, it lets all through. */
typedef struct {
    Lock lock; /* guards the rest */
    int failures;
    gint64 retry_at; /* monotonic */
    char *fault;
} Breaker;

/* Fails with the last fault, unless a request may be sent. */
bool breaker_admit(Breaker *breaker, gint64 now, GError **error);

/* `error` is the request's, or NULL. Any answer, a refusal too, shows that the target is there. */
void breaker_report(Breaker *breaker, const GError *error, gint64 now);

void breaker_clear(Breaker *breaker);
