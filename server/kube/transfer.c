#include "server/kube/transfer.h"

#include "handlers/base/containers.h"
#include "handlers/base/times.h"

#include <string.h>

#define CONNECT_TIMEOUT (5 * SECOND)
#define REQUEST_TIMEOUT (30 * SECOND)
#define SILENCE_LIMIT (75 * SECOND)             /* a watch gets a bookmark each minute, if the cluster moves at all */
#define MAX_RESPONSE ((size_t)32 * 1024 * 1024) /* a list that needs more is asked for in smaller pages */

struct Transfer {
    CURL *handle;
    const char *server;
    const KubeRequest *request;
    KubeResponse *response;
    const Sleeper *stop;
    gint64 heard_at;
    MemoryCharge charge; /* the headers, which libcurl keeps, and the body */
    GError *error;       /* why we ended the transfer */
    struct curl_slist *headers, *connect_to;
    char detail[CURL_ERROR_SIZE];
};

static bool is_streaming(Transfer *transfer) {
    curl_easy_getinfo(transfer->handle, CURLINFO_RESPONSE_CODE, &transfer->response->code);
    return transfer->request->sink && transfer->response->code == 200;
}

static bool pay_for(Transfer *transfer, size_t length) {
    memory_charge_resize(&transfer->charge, transfer->charge.bytes + length);
    return kube_check_budget(transfer->charge.account, &transfer->error);
}

static bool receive(Transfer *transfer, const char *bytes, size_t length) {
    transfer->heard_at = g_get_monotonic_time();
    if (is_streaming(transfer))
        return transfer->request->sink(transfer->request->sink_data, bytes, length, &transfer->error);
    size_t limit = transfer->request->max_response ? transfer->request->max_response : MAX_RESPONSE;
    if (transfer->response->body->len + length > limit)
        return kube_fail(&transfer->error, KUBE_ERROR_TOO_LARGE, "the answer is larger than the limit of %zu MiB",
                         limit >> 20);
    g_string_append_len(transfer->response->body, bytes, (gssize)length);
    return pay_for(transfer, length);
}

static size_t on_body(char *bytes, G_GNUC_UNUSED size_t one, size_t length, void *data) {
    return receive(data, bytes, length) ? length : 0;
}

static size_t on_header(char *line, G_GNUC_UNUSED size_t one, size_t length, void *data) {
    GString *warnings = ((Transfer *)data)->request->warnings;
    if (warnings && length > strlen("Warning:") && g_ascii_strncasecmp(line, "Warning:", strlen("Warning:")) == 0)
        g_string_append_len(warnings, line, (gssize)MIN(length, MAX_RESPONSE - MIN(warnings->len, MAX_RESPONSE)));
    bool is_last = length && (*line == '\r' || *line == '\n');
    return pay_for(data, length) && (!is_last || receive(data, "", 0)) ? length : 0;
}

bool transfer_may_go_on(Transfer *transfer) {
    gint64 now = g_get_monotonic_time();
    const MemoryAccount *account = transfer->charge.account;
    if (transfer->error || (memory_account_is_refused(account) && !kube_check_budget(account, &transfer->error)))
        return false;
    if (transfer->stop->stopped)
        return kube_fail(&transfer->error, KUBE_ERROR_STOPPED, "shutting down");
    if (transfer->request->fence && now >= *transfer->request->fence)
        return kube_fail(&transfer->error, KUBE_ERROR_STOPPED, "this replica no longer leads");
    return now - transfer->heard_at < SILENCE_LIMIT ||
           kube_fail(&transfer->error, is_streaming(transfer) ? KUBE_ERROR_SILENT : KUBE_ERROR_TRANSPORT,
                     "the connection has gone silent");
}

/* libcurl calls this about once a second, also when nothing moves. */
static int on_progress(void *data, G_GNUC_UNUSED curl_off_t a, G_GNUC_UNUSED curl_off_t b, G_GNUC_UNUSED curl_off_t c,
                       G_GNUC_UNUSED curl_off_t d) {
    return !transfer_may_go_on(data);
}

static void add_header(Transfer *transfer, const char *start, const char *rest) {
    g_autofree char *line = g_strconcat(start, rest, NULL);
    transfer->headers = curl_slist_append(transfer->headers, line);
}

static void set_pem(CURL *handle, CURLoption option, const char *pem) {
    if (pem)
        curl_easy_setopt(handle, option, &((struct curl_blob){(char *)pem, strlen(pem), CURL_BLOB_COPY}));
}

static char *bracketed(const char *host) { return g_strdup_printf(strchr(host, ':') ? "[%s]" : "%s", host); }

/* libcurl checks the certificate against the URL's host. So tls-server-name goes into the URL, and the
 * connection and the Host header are led back to the real server. */
static char *base_url(Transfer *transfer, const KubeConfig *config) {
    g_autoptr(GUri) uri = config->tls_server_name ? g_uri_parse(config->server, G_URI_FLAGS_ENCODED, NULL) : NULL;
    if (!uri || !g_str_equal(g_uri_get_scheme(uri), "https"))
        return g_strdup(config->server);
    int port = g_uri_get_port(uri) > 0 ? g_uri_get_port(uri) : 443;
    g_autofree char *host = bracketed(g_uri_get_host(uri));
    g_autofree char *name = bracketed(config->tls_server_name);
    g_autofree char *route = g_strdup_printf("::%s:%d", host, port);
    transfer->connect_to = curl_slist_append(NULL, route);
    curl_easy_setopt(transfer->handle, CURLOPT_CONNECT_TO, transfer->connect_to);
    add_header(transfer, "Host: ", route + 2);
    return g_strdup_printf("https://%s:%d%s", name, port, g_uri_get_path(uri));
}

/* As for kubectl, an https proxy is checked in the same way as the server. */
static void set_trust(CURL *handle, const KubeConfig *config, const char *ca) {
    static const struct {
        CURLoption verify_peer, verify_host, ca_file, ca_directory, ca;
    } peers[] = {
        {CURLOPT_SSL_VERIFYPEER, CURLOPT_SSL_VERIFYHOST, CURLOPT_CAINFO, CURLOPT_CAPATH, CURLOPT_CAINFO_BLOB},
        {CURLOPT_PROXY_SSL_VERIFYPEER, CURLOPT_PROXY_SSL_VERIFYHOST, CURLOPT_PROXY_CAINFO, CURLOPT_PROXY_CAPATH,
         CURLOPT_PROXY_CAINFO_BLOB},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(peers); i++) {
        curl_easy_setopt(handle, peers[i].verify_peer, config->insecure ? 0L : 1L);
        curl_easy_setopt(handle, peers[i].verify_host, config->insecure ? 0L : 2L);
        if (ca) { /* then the system's CAs do not count */
            curl_easy_setopt(handle, peers[i].ca_file, NULL);
            curl_easy_setopt(handle, peers[i].ca_directory, NULL);
        }
        set_pem(handle, peers[i].ca, ca);
    }
}

static void set_connection(Transfer *transfer, const KubeConfig *config, const Credentials *credentials) {
    CURL *handle = transfer->handle;
    g_autofree char *base = base_url(transfer, config);
    g_autofree char *url = g_strconcat(base, transfer->request->path, NULL);
    curl_easy_setopt(handle, CURLOPT_URL, url);
    curl_easy_setopt(handle, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(handle, CURLOPT_SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2);
    curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(handle, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(handle, CURLOPT_CONNECTTIMEOUT_MS, (long)(CONNECT_TIMEOUT / MILLISECOND));
    curl_easy_setopt(handle, CURLOPT_PROXY, config->proxy);
    curl_easy_setopt(handle, CURLOPT_NOPROXY, ""); /* the choice has been made */
    curl_easy_setopt(handle, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    set_trust(handle, config, credentials->ca ? credentials->ca : config->ca);
    set_pem(handle, CURLOPT_SSLCERT_BLOB, credentials->pair.certificate);
    set_pem(handle, CURLOPT_SSLKEY_BLOB, credentials->pair.key);
    bool is_encrypted = g_ascii_strncasecmp(url, "https:", 6) == 0; /* like kubectl, we send no secret in the clear */
    if (is_encrypted && credentials->token)
        add_header(transfer, "Authorization: Bearer ", credentials->token);
    if (is_encrypted && config->password)
        add_header(transfer, "Authorization: Basic ", config->password);
    for (guint i = 0; config->impersonation && i < config->impersonation->len; i++)
        add_header(transfer, config->impersonation->pdata[i], NULL);
}

static void set_request(Transfer *transfer) {
    CURL *handle = transfer->handle;
    const KubeRequest *request = transfer->request;
    curl_easy_setopt(handle, CURLOPT_CUSTOMREQUEST, request->method);
    /* The API server indents its answers for a client that calls itself curl. */
    curl_easy_setopt(handle, CURLOPT_USERAGENT, "mcm-keeper/" MCM_KEEPER_VERSION);
    add_header(transfer, "Accept: ", request->accept ? request->accept : "application/json");
    if (request->body) {
        add_header(transfer, "Content-Type: ", request->content_type);
        add_header(transfer, "Expect:", NULL);
        curl_easy_setopt(handle, CURLOPT_POSTFIELDS, request->body);
    }
    curl_easy_setopt(handle, CURLOPT_HTTPHEADER, transfer->headers);
    curl_easy_setopt(handle, CURLOPT_TIMEOUT_MS,
                     (long)((request->timeout ? request->timeout : REQUEST_TIMEOUT) / MILLISECOND));
    curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(handle, CURLOPT_WRITEDATA, transfer);
    curl_easy_setopt(handle, CURLOPT_HEADERFUNCTION, on_header);
    curl_easy_setopt(handle, CURLOPT_HEADERDATA, transfer);
    curl_easy_setopt(handle, CURLOPT_XFERINFOFUNCTION, on_progress);
    curl_easy_setopt(handle, CURLOPT_XFERINFODATA, transfer);
    curl_easy_setopt(handle, CURLOPT_NOPROGRESS, 0L);
}

/* libcurl's detailed message counts milliseconds, which would make each report of one fault a new one. */
static bool fail_to_transfer(Transfer *transfer, CURLcode result, GError **error) {
    const char *detail = transfer->detail;
    long system_error = 0;
    curl_easy_getinfo(transfer->handle, CURLINFO_OS_ERRNO, &system_error);
    if (transfer->error)
        return pass_on(&transfer->error, error);
    if (result == CURLE_COULDNT_CONNECT && system_error)
        detail = g_strerror((int)system_error);
    else if (!*detail || result == CURLE_OPERATION_TIMEDOUT || result == CURLE_COULDNT_CONNECT)
        detail = curl_easy_strerror(result);
    return kube_fail(error, KUBE_ERROR_TRANSPORT, "no answer from %s: %s", transfer->server, detail);
}

Transfer *transfer_begin(CURL *handle, const KubeConfig *config, const Credentials *credentials, const Sleeper *stop,
                         const KubeRequest *request, KubeResponse *response) {
    Transfer *transfer =
        NEW(Transfer, .handle = handle, .server = config->server, .request = request, .response = response,
            .stop = stop, .heard_at = g_get_monotonic_time(), .charge.account = request->account);
    curl_easy_setopt(handle, CURLOPT_ERRORBUFFER, transfer->detail);
    set_connection(transfer, config, credentials);
    set_request(transfer);
    return transfer;
}

bool transfer_end(Transfer *transfer, CURLcode result, GError **error) {
    curl_off_t retry_after = 0;
    curl_easy_getinfo(transfer->handle, CURLINFO_RETRY_AFTER, &retry_after);
    transfer->response->retry_after = CLAMP(retry_after, 0, 3600) * SECOND;
    struct curl_header *date;
    if (!transfer->request->sink && curl_easy_header(transfer->handle, "Date", 0, CURLH_HEADER, -1, &date) == CURLHE_OK)
        transfer->response->date = MAX(curl_getdate(date->value, NULL), 0) * SECOND;
    bool answered = (result == CURLE_OK && !transfer->error) || fail_to_transfer(transfer, result, error);
    curl_easy_reset(transfer->handle); /* keeps its connection, and forgets our memory */
    memory_charge_resize(&transfer->charge, 0);
    curl_slist_free_all(transfer->headers);
    curl_slist_free_all(transfer->connect_to);
    g_free(transfer);
    return answered;
}
