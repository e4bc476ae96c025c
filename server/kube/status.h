/* The API server's failures, classified. */
#pragma once

#include "handlers/base/json.h"
#include "handlers/base/memory_budget.h"

#define MAX_VERSION 256 /* of a resourceVersion, which is a number wherever etcd is behind the API */

#define KUBE_ERROR (g_quark_from_static_string("mcm-keeper-kube"))

typedef enum {
    KUBE_ERROR_TRANSPORT,  /* no whole answer; a write may or may not have happened */
    KUBE_ERROR_SILENT,     /* a stream that is either dead or has nothing to say */
    KUBE_ERROR_NOT_FOUND,  /* the API server itself says that a named object does not exist */
    KUBE_ERROR_NOT_SERVED, /* any other 404: a missing CRD, a wrong URL, a proxy */
    KUBE_ERROR_EXISTS,     /* the name of what we create is taken */
    KUBE_ERROR_CONFLICT,   /* any other 409. A create gets one from a ResourceQuota that others are writing */
    KUBE_ERROR_EXPIRED,    /* 410 */
    KUBE_ERROR_THROTTLED,  /* 429 */
    KUBE_ERROR_PAUSED,     /* not sent, because of an earlier answer's Retry-After */
    KUBE_ERROR_REFUSED,    /* asking again will not help: forbidden, invalid */
    KUBE_ERROR_NAMESPACE_TERMINATING,
    KUBE_ERROR_FAILED, /* 401, 5xx, or an answer that makes no sense */
    KUBE_ERROR_TOO_LARGE,
    KUBE_ERROR_OVER_BUDGET, /* see memory_budget.h. A write may or may not have happened */
    KUBE_ERROR_STOPPED,     /* we are shutting down, or no longer lead */
} KubeError;

#define kube_fail(error, code, ...) (g_set_error(error, KUBE_ERROR, code, __VA_ARGS__), false)
#define kube_error_is(error, code) g_error_matches(error, KUBE_ERROR, code)

static inline bool kube_error_is_refusal(const GError *error) {
    return kube_error_is(error, KUBE_ERROR_REFUSED) || kube_error_is(error, KUBE_ERROR_NAMESPACE_TERMINATING);
}

static inline bool kube_error_is_overload(const GError *error) {
    return kube_error_is(error, KUBE_ERROR_THROTTLED) || kube_error_is(error, KUBE_ERROR_PAUSED);
}

static inline bool kube_check_budget(const MemoryAccount *account, GError **error) {
    const char *fault = memory_account_fault(account);
    return !fault || kube_fail(error, KUBE_ERROR_OVER_BUDGET, "%s", fault);
}

/* Somebody else has written first. */
static inline bool kube_error_is_lost_race(const GError *error) {
    return kube_error_is(error, KUBE_ERROR_CONFLICT) || kube_error_is(error, KUBE_ERROR_EXISTS);
}

/* The object has come, changed or vanished under a write, which is the same story: look again. */
static inline bool kube_error_is_conflict(const GError *error) {
    return kube_error_is_lost_race(error) || kube_error_is(error, KUBE_ERROR_NOT_FOUND);
}

/* Our credentials or our rights are at fault, and not the request. */
bool kube_error_is_about_us(const GError *error);

/* Sets `error` from an HTTP code and the body that came with it, which may be absent. Always false. */
bool kube_fail_with_status(long code, Json status, GError **error);
