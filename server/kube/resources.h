/* Where each kind lives in the API, and which view it gets. */
#pragma once

#include "handlers/objects/object.h"

typedef struct {
    const char *kind, *group, *plural;
    const char *version; /* NULL when discovery decides */
    ObjectParser *parse;
} Resource;

const Resource *resource_of(Kind kind);

/* "Machine/namespace/name", for logs and messages. The caller frees it. */
char *resource_subject(Kind kind, const char *namespace, const char *name);
