/* Finds the kubeconfig files, or the pod's service account. */
#include "server/base/files.h"
#include "server/kubeconfig/kubeconfig.h"
#include "server/kubeconfig/proxy.h"

#include <string.h>

#define SERVICE_ACCOUNT "/var/run/secrets/kubernetes.io/serviceaccount/"

static const char *variable(const char *name) {
    const char *value = g_getenv(name);
    return value && *value ? value : NULL;
}

static bool in_pod(void) {
    return variable("KUBERNETES_SERVICE_HOST") && variable("KUBERNETES_SERVICE_PORT") &&
           g_file_test(SERVICE_ACCOUNT "token", G_FILE_TEST_EXISTS);
}

/* Also with a kubeconfig: a pod's own namespace is the default when the context has none. */
static char *pod_namespace(void) {
    char *namespace = in_pod() ? file_read(SERVICE_ACCOUNT "namespace", NULL, NULL) : NULL;
    return namespace ? g_strstrip(namespace) : NULL;
}

static KubeConfig *load_service_account(GPtrArray *no_files, Overrides overrides, GError **error) {
    const char *host = variable("KUBERNETES_SERVICE_HOST");
    g_autofree char *server = g_strdup_printf(strchr(host, ':') ? "https://[%s]:%s" : "https://%s:%s", host,
                                              variable("KUBERNETES_SERVICE_PORT"));
    overrides.server = server;
    if (!overrides.ca_file && !overrides.insecure)
        overrides.ca_file = SERVICE_ACCOUNT "ca.crt";
    KubeConfig *config = kubeconfig_from_files(no_files, &overrides, error);
    if (config && !overrides_give_credentials(&overrides))
        config->token.path = g_strdup(SERVICE_ACCOUNT "token");
    return config;
}

static bool add_file(GPtrArray *files, const char *path, GError **error) {
    size_t length;
    g_autofree char *text = file_read(path, &length, error);
    if (!text)
        return fail_within(error, "kubeconfig: ");
    YamlFile *file = yaml_file_parse(path, text, length, error);
    if (!file)
        return fail_within(error, "kubeconfig %s: ", path);
    g_ptr_array_add(files, file);
    return true;
}

/* As for kubectl, a list may name files that do not exist. */
static bool add_listed_files(GPtrArray *files, const char *list, GError **error) {
    g_auto(GStrv) paths = g_strsplit(list, ":", -1);
    for (char **path = paths; *path; path++)
        if (g_file_test(*path, G_FILE_TEST_EXISTS) && !add_file(files, *path, error))
            return false;
    return true;
}

static KubeConfig *load(const char *path, const Overrides *overrides, bool like_kubectl, GError **error) {
    g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func((GDestroyNotify)yaml_file_free);
    if (!path && !like_kubectl && in_pod())
        return load_service_account(files, *overrides, error);
    g_autofree char *at_home = g_build_filename(g_get_home_dir(), ".kube", "config", NULL);
    const char *source = path ? path : variable("KUBECONFIG") ? variable("KUBECONFIG") : at_home;
    if (!(path ? add_file(files, path, error) : add_listed_files(files, source, error)))
        return NULL;
    if (!files->len && !overrides->server && in_pod())
        return load_service_account(files, *overrides, error);
    if (!files->len && !overrides->server) {
        g_set_error(error, INPUT_ERROR, 0, "no kubeconfig: this is not a pod, and %s does not exist", source);
        return NULL;
    }
    KubeConfig *config = kubeconfig_from_files(files, overrides, error);
    if (!config)
        g_prefix_error(error, "kubeconfig %s: ", files->len ? source : "from flags");
    return config;
}

KubeConfig *kubeconfig_load(const char *path, const Overrides *overrides, bool like_kubectl, GError **error) {
    g_autoptr(KubeConfig) config = load(path, overrides, like_kubectl, error);
    g_auto(GStrv) environment = g_get_environ();
    if (!config || !proxy_choose(config->server, config->proxy_url, environment, &config->proxy, error))
        return NULL;
    if (!config->namespace)
        config->namespace = pod_namespace();
    return g_steal_pointer(&config);
}
