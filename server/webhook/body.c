#include "server/webhook/body.h"

#include <string.h>

#define FIRST_CAPACITY (64 * KIB)

Body body_begin(size_t announced, size_t limit) {
    if (announced > limit)
        return (Body){.state = BODY_TOO_LARGE};
    return (Body){.limit = announced ? announced : limit};
}

void body_clear(Body *body) {
    g_free(body->bytes);
    *body = (Body){.state = body->state};
}

static BodyState make_room(Body *body, size_t length, Claim *claim) {
    if (length > body->limit)
        return BODY_TOO_LARGE;
    if (length <= body->capacity)
        return BODY_WHOLE;
    size_t capacity = MIN(length <= FIRST_CAPACITY ? FIRST_CAPACITY : 2 * length, body->limit);
    char *bytes = claim_resize(claim, capacity) ? g_try_realloc(body->bytes, capacity) : NULL;
    if (!bytes)
        return BODY_OVER_BUDGET;
    body->bytes = bytes;
    body->capacity = capacity;
    return BODY_WHOLE;
}

void body_append(Body *body, const char *bytes, size_t length, Claim *claim) {
    if (body->state != BODY_WHOLE)
        return;
    body->state = make_room(body, body->length + length, claim);
    if (body->state != BODY_WHOLE) {
        body_clear(body);
        claim_resize(claim, 0);
        return;
    }
    memcpy(body->bytes + body->length, bytes, length);
    body->length += length;
}
