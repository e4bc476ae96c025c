/* One request that changes an object. It holds only if its target is still as the caller saw it. */
#pragma once

#include "handlers/base/json_build.h"
#include "handlers/objects/object.h"

typedef enum { WRITE_CREATE, WRITE_PATCH, WRITE_PATCH_STATUS, WRITE_APPLY, WRITE_DELETE, WRITE_EVICT } WriteVerb;

typedef struct {
    WriteVerb verb;
    Kind kind;
    char *namespace, *name, *uid;
    char *version; /* the resourceVersion that a patch requires; NULL for none */
    cJSON *body;
    bool dry_run; /* only asks what would happen; not for a deletion */
} Write;

/* The caller adds the changes to a patch's body. */
Write *write_patch(const Object *target);
Write *write_patch_status(const Object *target);

/* A JSON Patch, for what a merge cannot say. Each call of write_add_operation adds a step to it, and takes `value`. */
Write *write_operations(const Object *target);
void write_add_operation(Write *write, const char *operation, const char *const *keys, cJSON *value);

Write *write_create(Kind kind, const char *namespace, cJSON *object); /* takes `object`, which has a name */
Write *write_delete(const Object *target);
Write *write_evict(const Object *pod, bool dry_run);

/* A forced server-side apply of a cluster-wide object, which RBAC can allow for one name even when it creates. It takes
 * `object`, and `existing` may be NULL. */
Write *write_apply(Kind kind, const Object *existing, cJSON *object);

/* A patch of `existing`, or else the creation of `name`. */
Write *write_patch_or_create(const Object *existing, Kind kind, const char *namespace, const char *name);

void write_free(Write *write);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Write, write_free)
