/* A Cluster, MachineSet or MachineDeployment of Cluster API. v1beta1 and v1beta2 agree on these fields. */
#pragma once

#include "handlers/objects/object.h"

typedef struct {
    Object meta;
    const char *cluster_name; /* of a set or a deployment */
    bool has_topology;        /* of a Cluster */
    bool owned, paused, passes_filter;
} TopologyObject;

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TopologyObject, object_unref)

ObjectParser topology_object_parse;
