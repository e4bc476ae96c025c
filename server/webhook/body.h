/* A request's body, within a limit of its own and the listener's budget. */
#pragma once

#include "server/webhook/budget.h"

typedef enum { BODY_WHOLE, BODY_TOO_LARGE, BODY_OVER_BUDGET } BodyState;

/* Once a body is refused, the rest is discarded: a Go client that is still sending misses an early answer. */
typedef struct {
    char *bytes;
    size_t length, capacity, limit;
    BodyState state;
} Body;

/* `announced` is the Content-Length, or 0. Memory is taken as bytes arrive, not as they are announced. */
Body body_begin(size_t announced, size_t limit);

/* Keeps `claim` at the body's capacity. */
void body_append(Body *body, const char *bytes, size_t length, Claim *claim);

void body_clear(Body *body);
