/* A connection pool to one cluster, with its credentials and rate limit. Any thread may use it. */
#pragma once

#include "handlers/objects/policy.h"
#include "server/kube/rate_limit.h"
#include "server/kube/tls_sessions.h"
#include "server/kube/transfer.h"

typedef struct {
    const char *cluster; /* "control" or "target", for metrics */
    const KubeConfig *config;
    const Policy *policy; /* for the views that it returns */
    gint64 timeout;       /* unless 0, for each request but a watch, in place of its own */
    bool is_one_of_many;  /* see kube_client_make_one_of_many, which sets the next two as well */
    MemoryAccount *account;
    TlsSessions *sessions;
    Sleeper stop;
    CredentialCache credentials;
    _Atomic gint64 clock_ahead; /* how far the server's clock was ahead of ours at its last answer */
    _Atomic gint64 last_date;   /* that answer's time by the server's clock; 0 when it gave none */

    Lock lock; /* guards the rest */
    RateLimit limit;
    GSList *idle_handles;
    char capi_version[32]; /* as discovery last gave it */
} KubeClient;

/* Reads the credentials once, so that a fault in them shows at the start. Borrows its arguments. */
KubeClient *kube_client_new(const char *cluster, const KubeConfig *config, const Policy *policy, RateLimit limit,
                            GError **error);
void kube_client_free(KubeClient *client);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KubeClient, kube_client_free)

/* For a shoot of a seed, before its first request. Its answers and their views are paid for from the budget. An idle
 * connection takes as much memory as a watch's, so it keeps one only between a worker's requests. A new one resumes a
 * TLS session. */
void kube_client_make_one_of_many(KubeClient *client, MemoryBudget *budget);

/* Ends requests under way within about a second, and fails all later ones. */
void kube_client_stop(KubeClient *client);

/* The time by our clock, or by the server's if ours is clearly wrong. */
gint64 kube_client_now(const KubeClient *client);

/* The end of the wait that the server has last asked for; monotonic. */
gint64 kube_client_paused_until(KubeClient *client);

/* A worker never sleeps for Retry-After: its requests fail until that time. */
typedef struct {
    bool is_bulk;                                   /* its requests give way to others at the rate limit */
    void (*on_shoot_wait)(void *data, bool begins); /* around each request of a client that is one of many */
    void *data;
    const KubeClient *target; /* keeps the worker's connection until kube_client_close_idle, if it is one of many */
} KubeWorker;

/* For the calling thread's requests, to any cluster. */
void kube_client_set_worker(KubeWorker worker);

void kube_client_close_idle(KubeClient *client);

/* The body of a successful answer, or NULL. */
GBytes *kube_client_send(KubeClient *client, const KubeRequest *request, GError **error);

/* A request whose transfer the caller drives, on a handle of its own. */
typedef struct {
    KubeClient *client;
    KubeRequest request;
    char *path;
    KubeResponse response;
    Credentials credentials;
    CURL *handle;
    Transfer *transfer;
} KubeStream;

/* It may wait for the rate limit and for credentials. NULL on failure. */
KubeStream *kube_stream_open(KubeClient *client, const KubeRequest *request, GError **error);

/* Frees it. After a failure, `again` says whether it deserves another `attempt`, which counts from 1, without a word.
 */
bool kube_stream_close(KubeStream *stream, CURLcode result, int attempt, bool *again, GError **error);
