/* Which fields differ between two contents of a class. */
#pragma once

#include "handlers/base/json.h"

typedef struct {
    char *path;         /* for people: providerSpec.disks[0].size */
    GStrv keys;         /* down to the field, or to the first list on the way */
    Json before, after; /* absent where the field is; they borrow from the contents */
} Change;

#define MAX_CHANGES 200 /* more are of no use to a reader, and each has a copy of its path */

/* Of Change, up to that limit: what is new or changed in the order of `after`, and in each object then what is gone. */
GArray *changes_between(Json before, Json after);

/* The latest entry of managedFields that owns one of the changed fields. Nobody owns a field that was removed. */
Json changes_owner(const GArray *changes, Json managed_fields);
