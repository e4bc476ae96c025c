/* Views of what says how a shoot is doing, and of what we keep in the seed for it. */
#pragma once

#include "handlers/base/hash.h"
#include "handlers/base/json_build.h"
#include "handlers/objects/object.h"

typedef enum {
    SHOOT_AWAKE,
    SHOOT_DOZING, /* on its way into hibernation or out of it, so its API server may well be down */
    SHOOT_HIBERNATED,
    SHOOT_LEAVING, /* being deleted or migrated */
} ShootState;

const char *shoot_state_name(ShootState state);

/* It has the name of its namespace. */
typedef struct {
    Object meta;
    ShootState state;
    const char *mode; /* the Shoot's annotation */
    bool is_migrating;
    bool has_workers, is_hibernated; /* the second also while it is leaving */
} GardenerCluster;

typedef struct {
    Object meta;
    const char *mode; /* the label's value */
} Namespace;

/* The access Secret, the Secret of the objects for the shoot, or the ManagedResource. */
typedef struct {
    Object meta;
    bool is_ours;       /* we made it, and not the chart for one namespace */
    bool is_in_shape;   /* it has the labels and references by which Gardener knows what to do with it */
    const char *owners; /* a JSON array */

    const char *token, *ca;  /* of the access Secret, in base64 */
    gint64 token_refused_at; /* as last noted on it */
    Hash objects;            /* of the other Secret's data */

    const char *bundle;  /* names the CA bundle that the ManagedResource is to bring */
    bool is_applied;     /* gardener-resource-manager has done so */
    bool is_unconfirmed; /* nobody has yet seen that the shoot was not leaving when it was created */
} Provision;

G_DEFINE_AUTOPTR_CLEANUP_FUNC(GardenerCluster, object_unref)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Namespace, object_unref)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Provision, object_unref)

ObjectParser gardener_cluster_parse, namespace_parse, provision_parse;

/* Gives an object, or a patch of it, all that puts it in shape. */
void provision_shape(cJSON *object, const char *name);
