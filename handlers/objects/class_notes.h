/* What the webhook notes on a class beside its stamp. */
#pragma once

#include "handlers/base/hash.h"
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

/* The stamp's moves in a row that no edit of the content has caused. Something may be answering each of them, so once
 * the streak is full our annotations hold still. Machines then follow the class's digest. */
typedef struct {
    gint64 count, time; /* of the last move */
} Streak;

#define FULL_STREAK 5
#define STREAK_GAP (10 * MINUTE) /* an answer that takes longer costs no more than MCM's own resync */

Streak streak_read(Json annotations);
ShortText streak_spell(Streak streak);
Streak streak_extend(Streak streak, gint64 now);
bool streak_holds(Streak streak, gint64 now); /* it is full, and has not lapsed */
