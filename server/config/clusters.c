#include "server/config/clusters.h"

static KubeClient *open_client(const char *name, const KubeConfig *config, Clusters *clusters, const Options *options,
                               GError **error) {
    KubeClient *client =
        kube_client_new(name, config, &clusters->policy, rate_limit_new(options->qps, options->burst), error);
    if (client && options->command != COMMAND_SERVE)
        client->timeout = options->request_timeout;
    return client;
}

static bool open_control(Clusters *clusters, const Options *options, GError **error) {
    KubeConfig *config =
        kubeconfig_load(options->control_kubeconfig, &options->overrides, options->command != COMMAND_SERVE, error);
    if (!config)
        return false;
    clusters->control_config = config;
    const char *namespace = options->namespace ? options->namespace : config->namespace ? config->namespace : "default";
    if (!text_is_object_name(namespace))
        return fail(error, "the kubeconfig's namespace \"%s\" is not a valid name", namespace);
    clusters->policy.namespace = options->all_namespaces ? "" : namespace;
    clusters->policy.state_namespace = options->state_namespace ? options->state_namespace : namespace;
    clusters->policy.own_namespace = clusters->policy.state_namespace;
    clusters->policy.record_namespace =
        options->record_namespace ? options->record_namespace : clusters->policy.state_namespace;
    clusters->control = open_client("control", config, clusters, options, error);
    return clusters->control != NULL;
}

/* kubectl's flags for who and where are about the control cluster, and must not reach another. */
static KubeConfig *load_target(const Options *options, const char *namespace, GError **error) {
    g_autoptr(GString) context = g_string_new(options->target_context);
    g_string_replace(context, "{namespace}", namespace, 0);
    const char *path = options->target_kubeconfig ? options->target_kubeconfig : options->control_kubeconfig;
    return kubeconfig_load(path, &(Overrides){.context = context->len ? context->str : NULL}, true, error);
}

static bool open_target(Clusters *clusters, const Options *options, GError **error) {
    if (options->all_namespaces || g_strcmp0(options->target_kubeconfig, "none") == 0)
        return true;
    if (options->target_kubeconfig || options->target_context) {
        clusters->target_config = load_target(options, clusters->policy.namespace, error);
        if (!clusters->target_config)
            return false;
    }
    const KubeConfig *config = clusters->target_config ? clusters->target_config : clusters->control_config;
    clusters->target = open_client("target", config, clusters, options, error);
    return clusters->target != NULL;
}

static void client_free(void *client) {
    KubeConfig *config = (KubeConfig *)((KubeClient *)client)->config;
    kube_client_free(client);
    kubeconfig_free(config);
}

KubeClient *clusters_target_of(Clusters *clusters, const Options *options, const char *namespace, GError **error) {
    if (!options->all_namespaces || !options_have_target_per_namespace(options))
        return clusters->target;
    if (!clusters->targets)
        clusters->targets = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, client_free);
    KubeClient *client = g_hash_table_lookup(clusters->targets, namespace);
    if (client)
        return client;
    KubeConfig *config = load_target(options, namespace, error);
    client = config ? open_client("target", config, clusters, options, error) : NULL;
    if (client)
        g_hash_table_insert(clusters->targets, g_strdup(namespace), client);
    else if (config)
        kubeconfig_free(config);
    return client;
}

Clusters *clusters_open(const Options *options, GError **error) {
    g_autoptr(Clusters) clusters = NEW(Clusters, .policy = options->policy);
    if (!open_control(clusters, options, error))
        g_prefix_error(error, "control cluster: ");
    else if (!open_target(clusters, options, error))
        g_prefix_error(error, "target cluster: ");
    else
        return g_steal_pointer(&clusters);
    return NULL;
}

void clusters_free(Clusters *clusters) {
    g_clear_pointer(&clusters->control, kube_client_free);
    g_clear_pointer(&clusters->target, kube_client_free);
    g_clear_pointer(&clusters->targets, g_hash_table_unref);
    g_clear_pointer(&clusters->control_config, kubeconfig_free);
    g_clear_pointer(&clusters->target_config, kubeconfig_free);
    g_free(clusters);
}

void clusters_stop(Clusters *clusters) {
    kube_client_stop(clusters->control);
    if (clusters->target)
        kube_client_stop(clusters->target);
    if (!clusters->targets)
        return;
    EACH_IN_TABLE (KubeClient, client, clusters->targets)
        kube_client_stop(client);
}
