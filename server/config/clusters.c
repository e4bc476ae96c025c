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
        kubeconfig_load(options->control_kubeconfig, options->context, options->command != COMMAND_SERVE, error);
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

static bool open_target(Clusters *clusters, const Options *options, GError **error) {
    const char *path = options->target_kubeconfig;
    if (options->all_namespaces || g_strcmp0(path, "none") == 0)
        return true;
    if (path || options->target_context) {
        clusters->target_config =
            kubeconfig_load(path ? path : options->control_kubeconfig, options->target_context, true, error);
        if (!clusters->target_config)
            return false;
    }
    const KubeConfig *config = clusters->target_config ? clusters->target_config : clusters->control_config;
    clusters->target = open_client("target", config, clusters, options, error);
    return clusters->target != NULL;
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
    g_clear_pointer(&clusters->control_config, kubeconfig_free);
    g_clear_pointer(&clusters->target_config, kubeconfig_free);
    g_free(clusters);
}

void clusters_stop(Clusters *clusters) {
    kube_client_stop(clusters->control);
    if (clusters->target)
        kube_client_stop(clusters->target);
}
