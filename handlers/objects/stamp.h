/* The values that the webhook and the loop both stamp. */
#pragma once

#include "handlers/objects/object.h"

gint64 stamp_from_json(Json annotation); /* 0 when absent or not a stamp */
gint64 stamp_next(gint64 stamp);         /* an object without a stamp counts as 1 */

/* A wake value that differs from the current one. The same write always gets the same value. */
ShortText stamp_wake_value(const char *author, gint64 metadata_generation, const char *current);
