/* The token or client certificate for a cluster, kept fresh. */
#pragma once

#include "certs/x509.h"
#include "server/base/sync.h"
#include "server/kubeconfig/kubeconfig.h"

typedef struct {
    char *token; /* may be NULL, as may the pair */
    PemPair pair;
    char *ca;        /* in place of the configuration's, or NULL */
    gint64 stale_at; /* on the monotonic clock */
    guint serial;
} Credentials;

void credentials_clear(Credentials *credentials);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Credentials, credentials_clear)

/* Zeroed, it is empty. */
typedef struct {
    Lock lock; /* guards the rest */
    pthread_cond_t refreshed;
    bool refreshing;
    const char *why_none; /* for a cache that is given its credentials: the error while it has none */
    Credentials current;
    atomic_bool was_rejected; /* for whoever gives the credentials to read and reset, without the lock */
} CredentialCache;

/* Copies out the current credentials, first reading files or running the plugin if they are stale. */
bool credentials_get(CredentialCache *cache, const KubeConfig *config, Sleeper *stop, Credentials *copy,
                     GError **error);

/* After a 401. */
void credentials_reject(CredentialCache *cache, const Credentials *rejected);

/* For a cluster without a kubeconfig. Without a token, requests fail with `why_none`, which is borrowed. Returns
 * whether anything has changed. */
bool credentials_give(CredentialCache *cache, const char *token, const char *ca, const char *why_none);
