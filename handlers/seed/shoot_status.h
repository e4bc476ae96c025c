/* Whether and how an instance for a whole seed serves one namespace. */
#pragma once

#include "handlers/objects/gardener.h"

typedef enum { MODE_OFF, MODE_OBSERVE, MODE_ENFORCE } Mode;

const char *mode_name(Mode mode);

/* What a namespace's label makes of the instance's mode. A value that means nothing must not lead to a write. */
Mode mode_by_label(const char *label, const Policy *policy);
bool mode_label_is_valid(const char *label);

/* All is borrowed, and NULL does not exist. */
typedef struct {
    const GardenerCluster *cluster;
    const Namespace *namespace;
    bool has_own_instance;
    const Provision *access, *resource;
} ShootStatusFacts;

typedef struct {
    Mode mode;
    ShootState state;
    const char *why_off;
    bool is_migrating;
    bool is_lowered; /* the Shoot's annotation makes it observe */
    bool has_gone;   /* the Cluster or the namespace no longer exists */
    bool connects;   /* the leader is to watch its Nodes */
} ShootStatus;

ShootStatus shoot_status_decide(const ShootStatusFacts *facts, const Policy *policy);
