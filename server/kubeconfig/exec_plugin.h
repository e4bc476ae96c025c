/* Runs a kubeconfig's credential plugin (client.authentication.k8s.io). */
#pragma once

#include "server/kubeconfig/credentials.h"

bool exec_plugin_run(const KubeConfig *config, Sleeper *stop, Credentials *credentials, GError **error);
