/* One HTTP exchange with an API server, on a libcurl handle. */
#pragma once

#include "server/kube/status.h"
#include "server/kubeconfig/credentials.h"

#include <curl/curl.h>

/* Gets a successful answer piece by piece, starting with an empty one. False ends the transfer. */
typedef bool StreamSink(void *data, const char *bytes, size_t length, GError **error);

typedef struct {
    const char *method, *path; /* the path includes the query */
    const char *accept, *content_type, *body;
    gint64 timeout;               /* 0 for the usual one */
    const _Atomic gint64 *fence;  /* optional: the request is given up at this monotonic time */
    bool refusal_is_not_overload; /* an eviction's 429 speaks of one pod */
    StreamSink *sink;             /* optional */
    void *sink_data;
    size_t max_response;    /* 0 for the usual limit */
    MemoryAccount *account; /* optional: pays for the answer while it arrives, and has to stay within its budget */
    GString *warnings;      /* optional: gets the answer's Warning headers, a line each */
} KubeRequest;

typedef struct {
    long code; /* 0 when there was none */
    gint64 retry_after;
    gint64 date;   /* by the server's clock; 0 when it gave none */
    GString *body; /* what the sink did not take; made by the caller */
} KubeResponse;

/* Set up on its handle, for curl_easy_perform or a multi handle. It borrows all but the credentials. */
typedef struct Transfer Transfer;
Transfer *transfer_begin(CURL *handle, const KubeConfig *config, const Credentials *credentials, const Sleeper *stop,
                         const KubeRequest *request, KubeResponse *response);

/* False when it has to be given up. libcurl asks by itself only in curl_easy_perform. */
bool transfer_may_go_on(Transfer *transfer);

/* Frees it. Fails only when no whole answer came. */
bool transfer_end(Transfer *transfer, CURLcode result, GError **error);
