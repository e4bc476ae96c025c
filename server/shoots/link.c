#include "server/shoots/link.h"

#include "server/kubeconfig/proxy.h"
#include "server/log.h"

#define NODES_PER_PAGE 50

/* A change costs requests to the seed, whose rate limit all shoots share. */
#define NODE_CHANGES_PER_SECOND 5
#define NODE_CHANGES_AT_ONCE 100

struct Link {
    Shoot *shoot;
    const DiscoveryListener *listener;
    Watch *watch;
    char *name;
    bool is_on;
};

static void on_node(void *data, const void *old, const void *now) {
    const Link *link = data;
    link->listener->on_node(link->listener->data, link->shoot, old, now);
}

static void on_up(void *data) {
    const Link *link = data;
    breaker_report(&link->shoot->breaker, NULL, g_get_monotonic_time());
    link->listener->on_up(link->listener->data, link->shoot);
}

static void on_freed(void *data) {
    Link *link = data;
    shoot_unref(link->shoot);
    g_free(link->name);
    g_free(link);
}

static KubeConfig *config_for(const char *namespace, const char *template) {
    g_autoptr(GString) server = g_string_new(template);
    g_string_replace(server, "{namespace}", namespace, 0);
    KubeConfig *config = g_new0(KubeConfig, 1);
    config->server = text_without_trailing_slashes(server->str);
    g_auto(GStrv) environment = g_get_environ();
    g_autoptr(GError) error = NULL;
    if (proxy_choose(config->server, NULL, environment, &config->proxy, &error))
        return config;
    log_line(LOG_ERROR, namespace, "ProxyIgnored", "%s", error->message);
    config->proxy = g_strdup("");
    return config;
}

/* An idle connection costs as much memory as the watch's, and a shoot is seldom asked anything. */
static void give_client(Shoot *shoot, const Options *options) {
    shoot->own_config = config_for(shoot->namespace, options->shoot_server);
    shoot->target = kube_client_new("target", shoot->own_config, &shoot->policy,
                                    rate_limit_new(options->qps, options->burst), NULL);
    shoot->target->max_bytes = MAX_SHOOT_BYTES;
    shoot->target->is_one_of_many = true;
}

Link *link_new(const char *namespace, Registry *registry, Watcher *watcher, const Options *options,
               const DiscoveryListener *listener) {
    Link *link = g_new(Link, 1);
    Shoot *shoot = shoot_new(namespace, registry->clusters, registry->caches, &registry->tickets);
    *link = (Link){.shoot = shoot, .listener = listener, .name = g_strconcat("nodes/", namespace, NULL)};
    give_client(shoot, options);
    shoot->node_changes = rate_limit_new(NODE_CHANGES_PER_SECOND, NODE_CHANGES_AT_ONCE);
    shoot->nodes = store_new((const size_t[STORE_MAX_INDEXES])NODE_INDEXES, on_node, link);
    link->watch = watcher_add_one_of_many(
        watcher, &(InformerSpec){.name = link->name,
                                 .client = shoot->target,
                                 .query = *QUERY(KIND_NODE, .timeout = TARGET_TIMEOUT, .page_size = NODES_PER_PAGE),
                                 .data = link,
                                 .store = shoot->nodes,
                                 .health = &shoot->watch,
                                 .on_up = on_up,
                                 .on_freed = on_freed});
    return link;
}

void link_end(Link *link) {
    link->shoot->policy.observe = true; /* for a worker that is in the middle of its steps */
    kube_client_stop(link->shoot->target);
    watch_retire(link->watch);
}

Shoot *link_shoot(const Link *link) { return link->shoot; }

static char *decode(const char *base64) {
    gsize length;
    g_autofree char *bytes = (char *)g_base64_decode(base64, &length);
    return g_strndup(bytes, length);
}

void link_follow(Link *link, const Provision *access) {
    static const char *const causes[] = {
        [SHOOT_AWAKE] = "gardener-resource-manager has put no token and CA into Secret " ACCESS_SECRET,
        [SHOOT_DOZING] = "the shoot is waking up or going to sleep",
        [SHOOT_HIBERNATED] = "the shoot is hibernated",
        [SHOOT_LEAVING] = "the shoot is being deleted or migrated, and we have no rights in it"};
    g_autofree char *token = access ? decode(access->token) : NULL;
    g_autofree char *ca = access ? decode(access->ca) : NULL;
    if (access && !link->is_on)
        link->shoot->watch.contact = CONTACT_AWAITED;
    link->is_on = access != NULL;
    if (credentials_give(&link->shoot->target->credentials, token, ca, causes[link->shoot->state]))
        watch_switch(link->watch, link->is_on);
}

void link_retry(Link *link) { watch_switch(link->watch, link->is_on); }

void link_tend(Link *link) {
    if (!atomic_exchange(&link->shoot->target->credentials.was_rejected, false))
        return;
    link->shoot->token_refused_at = g_get_real_time();
    link->listener->on_change(link->listener->data, link->shoot->namespace);
}
