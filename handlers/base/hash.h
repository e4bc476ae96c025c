#pragma once

#include "handlers/base/json.h"

/* A SHA-256, in hex. */
typedef struct {
    char hex[65];
} Hash;

Hash hash_of(const char *text, size_t length);
Hash hash_of_text(const char *text);
Hash hash_from_json(Json string); /* "" unless it spells one */

/* The first 16 digits as a number. It stands for the hash where a collision would only keep something too long. */
typedef guint64 ShortHash;
ShortHash hash_shorten(const char *hex);

/* hash_of() piece by piece, for text that is too large to copy. hash_end frees the hasher. */
typedef struct evp_md_ctx_st Hasher;
Hasher *hash_begin(void);
void hash_add(Hasher *hasher, const char *text, size_t length);
Hash hash_end(Hasher *hasher);
