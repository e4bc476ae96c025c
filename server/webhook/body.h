/* A request's body, within a limit of its own and a budget that all requests share. */
#pragma once

#include <glib.h>

typedef enum { BODY_WHOLE, BODY_TOO_LARGE, BODY_OVER_BUDGET } BodyState;

/* Once a body is refused, the rest is discarded: a Go client that is still sending misses an early answer. */
typedef struct {
    char *bytes;
    size_t length, capacity, limit;
    BodyState state;
} Body;

/* `announced` is the Content-Length, or 0. */
Body body_begin(size_t announced, size_t limit);
void body_append(Body *body, const char *bytes, size_t length);
void body_clear(Body *body);
