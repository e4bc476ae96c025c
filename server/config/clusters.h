/* The clients for the control and target clusters, and the policy completed with their namespace. */
#pragma once

#include "server/config/options.h"
#include "server/kube/api.h"

typedef struct {
    Policy policy;
    KubeClient *control;
    KubeClient *target; /* NULL for none */
    KubeConfig *control_config, *target_config;
    GHashTable *targets; /* by namespace, for a command that has one for each; or NULL */
} Clusters;

/* Reads the kubeconfigs, and sends no request. Borrows `options`. */
Clusters *clusters_open(const Options *options, GError **error);
void clusters_free(Clusters *clusters);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Clusters, clusters_free)

/* For the commands: `target`, or the one that --target-context names for this namespace. NULL for none. */
KubeClient *clusters_target_of(Clusters *clusters, const Options *options, const char *namespace, GError **error);

void clusters_stop(Clusters *clusters);
