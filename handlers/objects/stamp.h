/* The values that the webhook and the loop both stamp. */
#pragma once

#include "handlers/objects/object.h"

/* A SHA-256, in hex. */
typedef struct {
    char hex[65];
} Hash;

Hash hash_of(const char *text, size_t length);

gint64 stamp_from_json(Json annotation); /* 0 when absent or not a stamp */
gint64 stamp_next(gint64 stamp);         /* an object without a stamp counts as 1 */
ShortText stamp_format(gint64 stamp);

/* A wake value that differs from the current one. The same write always gets the same value. */
ShortText stamp_wake_value(const char *author, gint64 metadata_generation, const char *current);

/* The name of the stand-in, and of its placeholder Secret, for a class with this fingerprint. */
ShortText stamp_stand_in_name(const char *fingerprint);

/* All of mcm-keeper/ but the annotations that users set. */
bool annotation_is_bookkeeping(Json key, Json value);

/* Bookkeeping, or a request to reconcile: neither is stored as it was sent. */
bool annotation_is_transient(Json key, Json value);

/* Whether changing this annotation leaves a class's stamp alone. */
bool annotation_is_outside_digest(Json key, Json value);
