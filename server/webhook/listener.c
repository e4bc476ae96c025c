#include "server/webhook/listener.h"

#include "server/base/log.h"
#include "server/webhook/connections.h"
#include "server/webhook/keypair.h"

#include <errno.h>
#include <microhttpd.h>
#include <netdb.h>
#include <string.h>
#include <unistd.h>

#define TLS_PRIORITIES "NORMAL:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2"
#define DRAIN_POLL (10 * MILLISECOND)

struct Listener {
    ListenerSpec spec;
    struct MHD_Daemon *daemon;
    int socket; /* ours to close once the daemon has let go of it; else -1 */
    Connections connections;
    atomic_bool draining;
};

static Connection *connection_of(struct MHD_Connection *connection) {
    return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}

/* libmicrohttpd only asks for a certificate. This makes the handshake fail without a good one. */
static void require_client_certificate(struct MHD_Connection *connection) {
    static gnutls_typed_vdata_st purpose = {GNUTLS_DT_KEY_PURPOSE_OID, (guchar *)GNUTLS_KP_TLS_WWW_CLIENT, 0};
    gnutls_session_t session = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_GNUTLS_SESSION)->tls_session;
    gnutls_certificate_server_set_request(session, GNUTLS_CERT_REQUIRE);
    gnutls_session_set_verify_cert2(session, &purpose, 1, 0);
}

static void on_connection(void *data, struct MHD_Connection *connection, void **context,
                          enum MHD_ConnectionNotificationCode what) {
    Listener *listener = data;
    if (what == MHD_CONNECTION_NOTIFY_CLOSED) {
        connections_remove(&listener->connections, *context);
        return;
    }
    *context = connections_add(&listener->connections,
                               MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd);
    if (listener->spec.client_ca)
        require_client_certificate(connection);
}

static HttpRequest *begin_request(Listener *listener, struct MHD_Connection *connection, const char *method,
                                  const char *path) {
    const char *announced = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, MHD_HTTP_HEADER_CONTENT_LENGTH);
    connections_begin_request(connection_of(connection));
    HttpRequest request = {.method = method,
                           .path = path,
                           .max_body = listener->spec.max_body,
                           .claim.budget = &listener->connections.budget,
                           .started_at = g_get_monotonic_time()};
    if (listener->spec.admit)
        listener->spec.admit(listener->spec.data, &request);
    request.body = body_begin(announced ? g_ascii_strtoull(announced, NULL, 10) : 0, request.max_body);
    return g_memdup2(&request, sizeof request);
}

static enum MHD_Result answer(Listener *listener, struct MHD_Connection *connection, HttpRequest *request) {
    HttpReply reply = listener->spec.route(listener->spec.data, request);
    body_clear(&request->body);
    size_t length = strlen(reply.body);
    if (!claim_resize(&request->claim, length)) {
        g_free(reply.body);
        return MHD_NO;
    }
    connections_keep_budget(&listener->connections);
    struct MHD_Response *response = MHD_create_response_from_buffer_with_free_callback(length, reply.body, g_free);
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE,
                            reply.content_type ? reply.content_type : "text/plain; charset=utf-8");
    if (listener->draining || request->ends_connection)
        MHD_add_response_header(response, MHD_HTTP_HEADER_CONNECTION, "close");
    enum MHD_Result result = MHD_queue_response(connection, reply.code, response);
    MHD_destroy_response(response);
    return result;
}

/* Called once for the headers, once for each piece of the body, and once at its end. */
static enum MHD_Result on_request(void *data, struct MHD_Connection *connection, const char *path, const char *method,
                                  G_GNUC_UNUSED const char *version, const char *bytes, size_t *length,
                                  void **context) {
    Listener *listener = data;
    HttpRequest *request = *context;
    if (!request) {
        *context = begin_request(listener, connection, method, path);
        return MHD_YES;
    }
    if (!*length)
        return answer(listener, connection, request);
    size_t claimed = request->claim.bytes;
    body_append(&request->body, bytes, *length, &request->claim);
    if (request->claim.bytes > claimed)
        connections_keep_budget(&listener->connections);
    *length = 0;
    return MHD_YES;
}

/* Called when the answer has been sent, or the connection has ended. */
static void on_completed(void *data, struct MHD_Connection *connection, void **context,
                         G_GNUC_UNUSED enum MHD_RequestTerminationCode why) {
    Listener *listener = data;
    g_autofree HttpRequest *request = g_steal_pointer(context);
    if (request) {
        body_clear(&request->body);
        claim_resize(&request->claim, 0);
        if (listener->spec.dismiss)
            listener->spec.dismiss(listener->spec.data, request);
    }
    connections_end_request(&listener->connections, connection_of(connection));
}

G_GNUC_PRINTF(2, 0) static void on_library_message(G_GNUC_UNUSED void *data, const char *format, va_list arguments) {
    g_autofree char *message = log_enabled(LOG_DEBUG) ? g_strdup_vprintf(format, arguments) : NULL;
    if (message)
        log_line(LOG_DEBUG, "listener", "ConnectionFailed", "%s", g_strchomp(message));
}

static int listen_at(const struct addrinfo *address) {
    int fd = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -1;
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    if (address->ai_family == AF_INET6)
        setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &(int){0}, sizeof(int));
    if (bind(fd, address->ai_addr, address->ai_addrlen) == 0 && listen(fd, SOMAXCONN) == 0)
        return fd;
    int cause = errno;
    close(fd);
    errno = cause;
    return -1;
}

static int open_socket(const char *host, int port, GError **error) {
    struct addrinfo *found, hints = {.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
    int status = getaddrinfo(host ? host : "::", integer_format(port).text, &hints, &found);
    int fd = status ? -1 : listen_at(found), cause = errno;
    if (!status)
        freeaddrinfo(found);
    if (fd < 0 && !host && (cause == EAFNOSUPPORT || cause == EADDRNOTAVAIL))
        return open_socket("0.0.0.0", port, error); /* a machine without IPv6 */
    if (fd < 0)
        g_set_error(error, INPUT_ERROR, 0, "cannot listen on %s port %d: %s", host ? host : "all addresses at", port,
                    status ? gai_strerror(status) : g_strerror(cause));
    return fd;
}

static struct MHD_Daemon *start_daemon(Listener *listener, int socket) {
    const ListenerSpec *spec = &listener->spec;
    struct MHD_OptionItem tls[] = {
        {spec->tls ? MHD_OPTION_HTTPS_PRIORITIES : MHD_OPTION_END, 0, TLS_PRIORITIES},
        {MHD_OPTION_HTTPS_CERT_CALLBACK, 0, (void *)keypair_retrieve},
        {spec->client_ca ? MHD_OPTION_HTTPS_MEM_TRUST : MHD_OPTION_END, 0, (void *)spec->client_ca},
        {MHD_OPTION_END, 0, NULL},
    };
    /* With epoll, one half-sent handshake makes libmicrohttpd 0.9.75 spin. A Date header takes a lock in libc. */
    unsigned flags = MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC | MHD_USE_ERROR_LOG |
                     MHD_USE_SUPPRESS_DATE_NO_CLOCK | (spec->tls ? MHD_USE_TLS : 0);
    /* Its own limit is higher than ours, since a connection that we have ended takes a moment to go. */
    // clang-format off
    return MHD_start_daemon(flags, 0, NULL, NULL, on_request, listener,
        MHD_OPTION_EXTERNAL_LOGGER, on_library_message, NULL,
        MHD_OPTION_LISTEN_SOCKET, socket,
        MHD_OPTION_CONNECTION_LIMIT, 2 * spec->max_connections,
        MHD_OPTION_THREAD_STACK_SIZE, THREAD_STACK,
        MHD_OPTION_NOTIFY_CONNECTION, on_connection, listener,
        MHD_OPTION_NOTIFY_COMPLETED, on_completed, listener,
        MHD_OPTION_ARRAY, tls,
        MHD_OPTION_END);
    // clang-format on
}

Listener *listener_start(const ListenerSpec *spec, GError **error) {
    int socket = open_socket(spec->address, spec->port, error);
    if (socket < 0)
        return NULL;
    g_autoptr(Listener) listener =
        NEW(Listener, .spec = *spec, .socket = -1, .connections.limit = spec->max_connections);
    listener->daemon = start_daemon(listener, socket);
    if (listener->daemon)
        return g_steal_pointer(&listener);
    g_set_error(error, INPUT_ERROR, 0, "libmicrohttpd cannot serve port %d; --log-level=debug shows why", spec->port);
    return NULL;
}

void listener_enforce_deadlines(Listener *listener) {
    connections_end_overdue(&listener->connections, g_get_monotonic_time());
}

void listener_make_room(Listener *listener) {
    guint limit = connections_halve(&listener->connections, g_get_monotonic_time());
    if (limit)
        log_line(
            LOG_WARN, "listener", "ConnectionsLimited",
            "The operating system allows no more threads or files, so port %d keeps %u connections at most for now",
            listener->spec.port, limit);
}

void listener_drain(Listener *listener) {
    listener->socket = MHD_quiesce_daemon(listener->daemon);
    shutdown(listener->socket, SHUT_RDWR);
    listener->draining = true;
    gint64 deadline = g_get_monotonic_time() + REQUEST_DEADLINE;
    while (!connections_are_quiet(&listener->connections) && g_get_monotonic_time() < deadline)
        g_usleep(DRAIN_POLL);
}

void listener_free(Listener *listener) {
    g_clear_pointer(&listener->daemon, MHD_stop_daemon);
    if (listener->socket >= 0)
        close(listener->socket);
    g_free(listener);
}
