#include "server/serve.h"

#include "server/base/commit.h"
#include "server/base/files.h"
#include "server/base/log.h"
#include "server/base/metrics.h"
#include "server/base/os_limits.h"
#include "server/manager.h"
#include "server/webhook/cert_dir.h"
#include "server/webhook/keypair.h"

#include <malloc.h>
#include <signal.h>
#include <sys/resource.h>

#define MAX_WEBHOOK_CONNECTIONS 1024 /* an API server opens one for each review in flight */
#define MAX_PROBE_CONNECTIONS 64
#define MAPPED_FROM (128 * 1024)

typedef struct {
    const Options *options;
    sigset_t signals;
    CertDir cert_dir;
    Caches caches;
    Manager *manager;
    Routes routes;
    Listener *webhook, *probes;
} Server;

static void prepare_process(Server *server) {
    const Options *options = server->options;
    LogLevel level = LOG_DEBUG;
    while (!g_str_equal(options->log_level, log_level_name(level)))
        level++;
    log_configure(level, g_str_equal(options->log_format, "json"));

    /* Blocked before any thread starts, so that only this one takes them. */
    sigemptyset(&server->signals);
    sigaddset(&server->signals, SIGTERM);
    sigaddset(&server->signals, SIGINT);
    pthread_sigmask(SIG_BLOCK, &server->signals, NULL);

    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});

    /* Left alone, glibc keeps a heap for each of many threads, and stops returning large buffers. More heaps
     * make no review faster. */
    mallopt(M_ARENA_MAX, 1);
    mallopt(M_MMAP_THRESHOLD, MAPPED_FROM);

    metrics_set(METRIC_BUILD_INFO, LABELS(MCM_KEEPER_VERSION, BUILD_COMMIT, options->mode), 1);
    metrics_add(METRIC_KEPT_CORDONS, NO_LABELS, 0);
}

static bool read_client_ca(const char *path, char **pem, GError **error) {
    *pem = path ? file_read(path, NULL, error) : NULL;
    if (path && !*pem)
        return fail_within(error, "--client-ca-file: ");
    return !path || x509_has_certificate(*pem) || fail(error, "--client-ca-file: %s holds no PEM certificate", path);
}

static bool listen_on_ports(Server *server, const char *client_ca, GError **error) {
    const Options *options = server->options;
    server->webhook = listener_start(&(ListenerSpec){.address = options->bind_address,
                                                     .port = (int)options->webhook_port,
                                                     .tls = true,
                                                     .client_ca = client_ca,
                                                     .max_connections = MAX_WEBHOOK_CONNECTIONS,
                                                     .max_body = REVIEW_MAX_BYTES,
                                                     .admit = routes_admit,
                                                     .dismiss = routes_dismiss,
                                                     .route = routes_admission,
                                                     .data = &server->routes},
                                     error);
    if (server->webhook)
        server->probes = listener_start(&(ListenerSpec){.address = options->bind_address,
                                                        .port = (int)options->metrics_port,
                                                        .max_connections = MAX_PROBE_CONNECTIONS,
                                                        .route = routes_probes,
                                                        .data = &server->routes},
                                        error);
    return server->probes != NULL;
}

/* Does the chores each second. Returns at the monotonic time `until`, or on a signal. */
static void run_until(Server *server, gint64 until) {
    for (gint64 left; (left = until - g_get_monotonic_time()) > 0;) {
        struct timespec tick = {.tv_sec = left >= SECOND, .tv_nsec = left >= SECOND ? 0 : left * 1000};
        if (sigtimedwait(&server->signals, NULL, &tick) > 0)
            return;
        listener_enforce_deadlines(server->webhook);
        listener_enforce_deadlines(server->probes);
        if (os_limits_are_reached()) {
            listener_make_room(server->webhook);
            listener_make_room(server->probes);
        }
        manager_tick(server->manager);
        if (server->cert_dir.path)
            cert_dir_reload(&server->cert_dir);
    }
}

static void serve_until_signal(Server *server, const Policy *policy) {
    const Options *options = server->options;
    log_line(LOG_INFO, KEEPER_NAME, "Started",
             "Version " MCM_KEEPER_VERSION " in %s mode, for %s%s; reviews on port %d, metrics on port %d",
             options->mode,
             *policy->namespace ? "namespace "
             : policy->seed     ? "a seed"
                                : "all namespaces",
             policy->namespace, (int)options->webhook_port, (int)options->metrics_port);
    run_until(server, G_MAXINT64);
    server->routes.stopping = true;
    log_line(LOG_INFO, KEEPER_NAME, "Stopping", "No longer ready; answering reviews for %s more",
             duration_format(options->shutdown_delay).text);
}

static bool open_server(Server *server, Clusters *clusters, const char *client_ca, GError **error) {
    if (server->cert_dir.path && !cert_dir_load(&server->cert_dir, error))
        return false;
    server->manager = manager_new(clusters, &server->caches, server->options, error);
    if (!server->manager)
        return false;
    server->routes = manager_routes(server->manager);
    return listen_on_ports(server, client_ca, error);
}

static void run_server(Server *server, const Policy *policy) {
    manager_start(server->manager);
    serve_until_signal(server, policy);
    gint64 until = g_get_monotonic_time() + server->options->shutdown_delay;
    manager_step_down(server->manager);
    run_until(server, until);
    listener_drain(server->webhook);
    manager_stop(server->manager);
}

Outcome serve_run(const Options *options, GError **error) {
    Server server = {.options = options, .cert_dir.path = options->cert_dir};
    prepare_process(&server);
    g_autofree char *client_ca = NULL;
    g_autoptr(Clusters) clusters = clusters_open(options, error);
    if (!clusters || !read_client_ca(options->client_ca_file, &client_ca, error))
        return OUTCOME_FAILED;
    bool opened = open_server(&server, clusters, client_ca, error);
    if (opened)
        run_server(&server, &clusters->policy);
    g_clear_pointer(&server.webhook, listener_free);
    g_clear_pointer(&server.probes, listener_free);
    g_clear_pointer(&server.manager, manager_free);
    quota_clear(&server.routes.quota);
    cert_dir_clear(&server.cert_dir);
    keypair_unload();
    return opened ? OUTCOME_DONE : OUTCOME_FAILED;
}
