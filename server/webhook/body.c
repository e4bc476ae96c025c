#include "server/webhook/body.h"

#include <stdatomic.h>
#include <string.h>

/* Eleven reviews of the largest size at once. Bytes count as they arrive, not as they are announced. */
#define BUDGET ((size_t)80 * 1024 * 1024)

/* Each body's first bytes are outside the budget, so that large ones cannot starve ordinary reviews. */
#define FREE_BYTES ((size_t)64 * 1024)

static atomic_size_t spent;

static size_t cost(size_t length) { return length > FREE_BYTES ? length - FREE_BYTES : 0; }

Body body_begin(size_t announced, size_t limit) {
    if (announced > limit)
        return (Body){.state = BODY_TOO_LARGE};
    return (Body){.bytes = g_malloc(announced), .capacity = announced, .limit = limit};
}

void body_clear(Body *body) {
    atomic_fetch_sub(&spent, cost(body->length));
    g_free(body->bytes);
    *body = (Body){.state = body->state};
}

void body_append(Body *body, const char *bytes, size_t length) {
    if (body->state != BODY_WHOLE)
        return;
    size_t start = body->length, extra = cost(start + length) - cost(start);
    body->length += length;
    if (extra && atomic_fetch_add(&spent, extra) + extra > BUDGET)
        body->state = BODY_OVER_BUDGET;
    if (body->length > body->limit)
        body->state = BODY_TOO_LARGE;
    if (body->state != BODY_WHOLE) {
        body_clear(body);
        return;
    }
    if (body->length > body->capacity) {
        body->capacity = MIN(2 * body->length, body->limit);
        body->bytes = g_realloc(body->bytes, body->capacity);
    }
    memcpy(body->bytes + start, bytes, length);
}
