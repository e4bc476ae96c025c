/* A kubeconfig's user: its credentials, and whom it impersonates. */
#pragma once

#include "server/kubeconfig/kubeconfig.h"

/* `user` may be absent. */
bool user_read(KubeConfig *config, Yaml user, const Overrides *given, GError **error);
