/* The id-token of a user with the auth-provider `oidc`.
 *
 * A renewal uses up the refresh token, so the new one has to be stored in the kubeconfig, under kubectl's file lock.
 * We therefore have kubectl renew the token, and then read the file again. */
#pragma once

#include "server/base/sync.h"
#include "server/kubeconfig/kubeconfig.h"

Oidc *oidc_new(Yaml user);
void oidc_free(Oidc *oidc);

/* Notes the user's name, and the flags with which kubectl comes to the same user and server. */
void oidc_set_origin(Oidc *oidc, const char *user, GPtrArray *files, const Overrides *given);

/* The caller frees the token. `stale_at`, on the monotonic clock, is lowered to the time for its renewal. */
char *oidc_token(const Oidc *oidc, Sleeper *stop, gint64 *stale_at, GError **error);
