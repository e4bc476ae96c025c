#include "server/shoots/breaker.h"

#include "server/kube/backoff.h"

#define TOLERATED_FAILURES 1 /* one broken connection says little */

bool breaker_admit(Breaker *breaker, gint64 now, GError **error) {
    HOLD(&breaker->lock);
    if (breaker->failures <= TOLERATED_FAILURES)
        return true;
    if (now < breaker->retry_at)
        return kube_fail(error, KUBE_ERROR_TRANSPORT, "the last request got no answer: %s", breaker->fault);
    breaker->retry_at = now + TARGET_TIMEOUT;
    return true;
}

void breaker_report(Breaker *breaker, const GError *error, gint64 now) {
    HOLD(&breaker->lock);
    g_clear_pointer(&breaker->fault, g_free);
    if (!kube_error_is(error, KUBE_ERROR_TRANSPORT)) {
        breaker->failures = 0;
        return;
    }
    breaker->fault = g_strdup(error->message);
    breaker->retry_at = now + backoff_delay(++breaker->failures);
}

void breaker_clear(Breaker *breaker) { g_clear_pointer(&breaker->fault, g_free); }
