#include "handlers/objects/annotations.h"

#include "handlers/objects/names.h"

#include <string.h>

/* A valid key needs no escape, and the API server refuses an invalid one after we have seen it. */
static bool is_ours(Json key) {
    size_t prefix = strlen(KEEPER_PREFIX);
    return key.length >= prefix + 2 && memcmp(key.start + 1, KEEPER_PREFIX, prefix) == 0 &&
           !memchr(key.start, '\\', key.length);
}

static bool is_reconcile_request(Json key, Json value) {
    return json_is(key, ANNOTATION_OPERATION) && json_is(value, OPERATION_RECONCILE);
}

bool annotation_is_bookkeeping(Json key, G_GNUC_UNUSED Json value) {
    return is_ours(key) && !json_is(key, ANNOTATION_PAUSED) && !json_is(key, ANNOTATION_RELEASE);
}

bool annotation_is_transient(Json key, Json value) {
    return annotation_is_bookkeeping(key, value) || is_reconcile_request(key, value);
}

bool annotation_is_outside_digest(Json key, Json value) {
    return is_ours(key) || is_reconcile_request(key, value) || json_is(key, ANNOTATION_KUBECTL_LAST_APPLIED);
}
