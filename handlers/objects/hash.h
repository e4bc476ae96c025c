#pragma once

#include <glib.h>

/* A SHA-256, in hex. */
typedef struct {
    char hex[65];
} Hash;

Hash hash_of(const char *text, size_t length);
