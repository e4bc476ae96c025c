#include "server/kube/status.h"

#include <string.h>

#define UNAUTHORIZED "the server does not accept our credentials (HTTP 401 Unauthorized)"

static KubeError classify(long code, Json status) {
    JSON_EACH (cause, json_at(status, "details", "causes"))
        if (json_is(json_get(cause.value, "reason"), "NamespaceTerminating"))
            return KUBE_ERROR_NAMESPACE_TERMINATING;
    switch (code) {
    case 404:
        return json_is(json_get(status, "reason"), "NotFound") && json_at(status, "details", "name").start
                   ? KUBE_ERROR_NOT_FOUND
                   : KUBE_ERROR_NOT_SERVED;
    case 409: return json_is(json_get(status, "reason"), "AlreadyExists") ? KUBE_ERROR_EXISTS : KUBE_ERROR_CONFLICT;
    case 410: return KUBE_ERROR_EXPIRED;
    case 429: return KUBE_ERROR_THROTTLED;
    case 400:
    case 403:
    case 413:
    case 422: return KUBE_ERROR_REFUSED;
    default: return KUBE_ERROR_FAILED;
    }
}

bool kube_fail_with_status(long code, Json status, GError **error) {
    if (!json_is(json_get(status, "kind"), "Status"))
        status = JSON_NONE; /* a proxy's page may echo our token */
    KubeError kind = classify(code, status);
    g_autofree char *message = json_string(json_get(status, "message"));
    if (kind == KUBE_ERROR_NOT_SERVED)
        return kube_fail(error, kind, "the server does not serve this resource (HTTP 404); is its CRD installed?");
    if (code == 401)
        return kube_fail(error, kind, UNAUTHORIZED);
    return kube_fail(error, kind, "%.1000s (HTTP %ld)", *message ? message : "the server gave no reason", code);
}

/* The authorizer and a webhook both answer 403 Forbidden. Only the words tell them apart. */
bool kube_error_is_about_us(const GError *error) {
    return error && (strstr(error->message, UNAUTHORIZED) ||
                     g_pattern_match_simple("*User \"*\" cannot * resource \"*", error->message));
}
