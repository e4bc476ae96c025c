/* What the webhook notes on a class beside its stamp. */
#pragma once

#include "handlers/objects/hash.h"
#include "handlers/objects/object.h"

#define MAX_AUTHOR 256

/* The last change of the content that passed the webhook. Its texts are printable. */
typedef struct {
    gint64 generation; /* the metadata.generation that it led to; 0 when there is no note */
    gint64 time;
    char user[MAX_AUTHOR], manager[MAX_AUTHOR];
    Hash from; /* the fingerprint before; "" for a creation */
} Edit;

Edit edit_read(Json annotations);
char *edit_spell(const Edit *edit); /* the caller frees it */

/* Fills one of an author's two fields. */
void author_set(char field[MAX_AUTHOR], Json name);
