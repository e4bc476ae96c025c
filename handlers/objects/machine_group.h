/* One of MCM's MachineDeployments or MachineSets. */
#pragma once

#include "handlers/objects/object.h"

typedef struct {
    Object meta;
    const char *deployment;                     /* a set's owner */
    const char *class_name;                     /* in its template */
    const char *freeze_cause, *replica_failure; /* the messages of those conditions */
    gint64 replicas, revision;
    gint64 outdated;         /* a deployment's Machines outside its newest set, as MCM last counted them */
    gint64 creation_timeout; /* in its template */
    gint64 changed_at;       /* the last write by somebody who owns a part of its spec */
    gint64 status_at;        /* the last write of its status, which counts its Machines */
    gint64 frozen_at, unavailable_since;
    bool is_frozen, is_paused, is_updated_by_hand;
    bool is_observed; /* MCM has seen its spec as it is now */
} MachineGroup;

G_DEFINE_AUTOPTR_CLEANUP_FUNC(MachineGroup, object_unref)

ObjectParser machine_group_parse;
