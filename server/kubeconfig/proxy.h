/* Chooses the proxy for an API server as client-go does. libcurl's own choice differs in many ways. */
#pragma once

#include "handlers/base/error.h"

/* Sets `proxy` to a URL for libcurl, or to "" for none. `configured` is the kubeconfig's proxy-url, or NULL.
 * `environment` is as g_get_environ() returns it. */
bool proxy_choose(const char *server, const char *configured, char **environment, char **proxy, GError **error);
