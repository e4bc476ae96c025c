#include "server/shoots/connection.h"

#include "server/base/log.h"
#include "server/base/steady_time.h"
#include "server/kubeconfig/proxy.h"

#define NODES_PER_PAGE 50
#define REFUSAL (15 * SECOND) /* for want of memory; by then the diagnosis has let go of its pods too */

/* A change costs requests to the seed, whose rate limit all shoots share. */
#define NODE_CHANGES_PER_SECOND 5
#define NODE_CHANGES_AT_ONCE 100

struct ShootConnection {
    Shoot *shoot;
    const DiscoveryListener *listener;
    Watch *watch;
    char *name;
    bool is_on;
    gint64 refused_until; /* monotonic */
};

static void on_node(void *data, const void *old, const void *now) {
    const ShootConnection *connection = data;
    connection->listener->on_node(connection->listener->data, connection->shoot, old, now);
}

static void on_up(void *data) {
    const ShootConnection *connection = data;
    breaker_report(&connection->shoot->client.breaker, NULL, g_get_monotonic_time());
    connection->listener->on_up(connection->listener->data, connection->shoot);
}

static void on_freed(void *data) {
    ShootConnection *connection = data;
    shoot_unref(connection->shoot);
    g_free(connection->name);
    g_free(connection);
}

static KubeConfig *config_for(const char *namespace, const char *template) {
    g_autoptr(GString) server = g_string_new(template);
    g_string_replace(server, "{namespace}", namespace, 0);
    KubeConfig *config = NEW(KubeConfig, .server = text_without_trailing_slashes(server->str));
    g_auto(GStrv) environment = g_get_environ();
    g_autoptr(GError) error = NULL;
    if (proxy_choose(config->server, NULL, environment, &config->proxy, &error))
        return config;
    log_line(LOG_ERROR, namespace, "ProxyIgnored", "%s", error->message);
    config->proxy = g_strdup("");
    return config;
}

static void give_client(Shoot *shoot, const Options *options, MemoryBudget *budget) {
    shoot->own_config = config_for(shoot->namespace, options->shoot_server);
    shoot->client.target = kube_client_new("target", shoot->own_config, &shoot->client.policy,
                                           rate_limit_new(options->qps, options->burst), NULL);
    kube_client_make_one_of_many(shoot->client.target, budget);
}

ShootConnection *shoot_connection_new(const char *namespace, Registry *registry, Watcher *watcher,
                                      const Options *options, const DiscoveryListener *listener) {
    ShootConnection *connection = g_new(ShootConnection, 1);
    Shoot *shoot = shoot_new(namespace, registry->clusters, registry->caches, &registry->lease_wanted);
    *connection =
        (ShootConnection){.shoot = shoot, .listener = listener, .name = g_strconcat("nodes/", namespace, NULL)};
    give_client(shoot, options, &registry->budget);
    shoot->node_changes = rate_limit_new(NODE_CHANGES_PER_SECOND, NODE_CHANGES_AT_ONCE);
    shoot->client.nodes = store_new(INDEXES(NODE_INDEXES), on_node, connection);
    connection->watch = watcher_add_one_of_many(
        watcher, &(InformerSpec){.name = connection->name,
                                 .client = shoot->client.target,
                                 .query = *QUERY(KIND_NODE, .timeout = TARGET_TIMEOUT, .page_size = NODES_PER_PAGE),
                                 .data = connection,
                                 .store = shoot->client.nodes,
                                 .health = &shoot->client.watch,
                                 .on_up = on_up,
                                 .on_freed = on_freed});
    return connection;
}

void shoot_connection_end(ShootConnection *connection) {
    connection->shoot->mode = MODE_OFF;
    kube_client_stop(connection->shoot->client.target);
    watch_retire(connection->watch);
}

Shoot *shoot_connection_shoot(const ShootConnection *connection) { return connection->shoot; }

void shoot_connection_follow(ShootConnection *connection, const Provision *access) {
    static const char *const causes[] = {
        [SHOOT_AWAKE] = "gardener-resource-manager has put no token and CA into Secret " ACCESS_SECRET,
        [SHOOT_DOZING] = "the shoot is waking up or going to sleep",
        [SHOOT_HIBERNATED] = "the shoot is hibernated",
        [SHOOT_LEAVING] = "the shoot is being deleted or migrated, and we have no rights in it"};
    g_autofree char *token = access ? text_from_base64(access->token) : NULL;
    g_autofree char *ca = access ? text_from_base64(access->ca) : NULL;
    if (access && !connection->is_on)
        connection->shoot->client.watch.contact = CONTACT_AWAITED;
    connection->is_on = access != NULL;
    if (credentials_give(&connection->shoot->client.target->credentials, token, ca, causes[connection->shoot->state]))
        watch_switch(connection->watch, connection->is_on);
}

void shoot_connection_retry(ShootConnection *connection) { watch_switch(connection->watch, connection->is_on); }

/* An informer that is backing off empties its cache only at its next attempt. */
static void keep_budget(ShootConnection *connection, gint64 now) {
    ShootClient *client = &connection->shoot->client;
    MemoryAccount *account = shoot_account(client);
    if (account->is_refused && !connection->refused_until) {
        connection->refused_until = now + REFUSAL;
        shoot_connection_retry(connection);
    } else if (account->is_refused && now >= connection->refused_until) {
        connection->refused_until = 0;
        account->is_refused = false;
    }
    live_read_cache_prune(&client->live_reads, now, memory_account_fault(account) != NULL);
}

void shoot_connection_tick(ShootConnection *connection) {
    keep_budget(connection, g_get_monotonic_time());
    if (!atomic_exchange(&connection->shoot->client.target->credentials.was_rejected, false))
        return;
    connection->shoot->token_refused_at = steady_time_now();
    connection->listener->on_change(connection->listener->data, connection->shoot->namespace);
}
