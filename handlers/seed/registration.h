/* What an instance for a whole seed installs: its webhook configurations in the seed, and its objects in each shoot. */
#pragma once

#include "handlers/plan.h"
#include "handlers/seed/shoot_status.h"

/* All is borrowed. */
typedef struct {
    const char *url; /* without a trailing slash */
    const char *own_namespace;
    ShortText secret;     /* what the keys in our paths are made from */
    const char *bundle;   /* PEM */
    const Object *owner;  /* a ClusterRole, or NULL for none */
    const Policy *policy; /* the instance's */
} Registration;

/* Adds the names that API servers call us by. `hosts` frees them. */
void registration_list_hosts(const Registration *registration, GPtrArray *hosts);

/* `kind` is one of the two of webhook configurations, and `stored` is NULL when there is none. */
void registration_decide(const Registration *registration, Kind kind, const WholeObject *stored, Plan *plan);

/* The RBAC and the Node webhooks of one shoot, as a stream of documents. The caller frees it. */
char *registration_shoot_objects(const Registration *registration, const char *namespace, Mode mode);

/* The last segment of the paths that one API server calls: a shoot's, or with "" the seed's. Only that one knows it. */
ShortText registration_key(const char *secret, const char *namespace);

/* A label's value that tells one bundle from another. */
ShortText registration_name_bundle(const char *bundle);

bool registration_is_owner_among(const Registration *registration, const char *owners);
void registration_set_owner(const Registration *registration, cJSON *object);
