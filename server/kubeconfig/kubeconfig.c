/* From kubeconfig files to a KubeConfig. kubeconfig_load.c finds the files. */
#include "server/kubeconfig/kubeconfig.h"

#include "certs/x509.h"
#include "server/base/files.h"
#include "server/kubeconfig/fields.h"
#include "server/kubeconfig/oidc.h"
#include "server/kubeconfig/user.h"

#include <string.h>

void kubeconfig_free(KubeConfig *config) {
    char *strings[] = {
        config->server,     config->tls_server_name,  config->proxy_url,         config->proxy,
        config->ca,         config->namespace,        config->password,          config->token.text,
        config->token.path, config->certificate.text, config->certificate.path,  config->key.text,
        config->key.path,   config->exec.api_version, config->exec.install_hint, config->exec.cluster_config};
    for (size_t i = 0; i < G_N_ELEMENTS(strings); i++)
        g_free(strings[i]);
    g_clear_pointer(&config->exec.arguments, g_ptr_array_unref);
    g_clear_pointer(&config->exec.environment, g_ptr_array_unref);
    g_clear_pointer(&config->oidc, oidc_free);
    g_clear_pointer(&config->impersonation, g_ptr_array_unref);
    g_free(config);
}

static char *exec_extension(Yaml cluster) {
    Yaml extensions = yaml_get(cluster, "extensions");
    for (size_t i = 0; yaml_item(extensions, i).node; i++)
        if (g_strcmp0(field_text(yaml_item(extensions, i), "name"), "client.authentication.k8s.io/exec") == 0)
            return yaml_to_json(yaml_get(yaml_item(extensions, i), "extension"));
    return NULL;
}

/* Without a scheme, kubectl takes TLS only if something is set that belongs to it. */
static bool read_server(KubeConfig *config, const char *server, GError **error) {
    if (!server)
        return fail(error, "its cluster has no server");
    bool has_tls = config->ca || config->insecure || config->certificate.text || config->certificate.path;
    config->server = g_strconcat(strstr(server, "://") ? "" : has_tls ? "https://" : "http://", server, NULL);
    for (size_t end = strlen(g_strchomp(config->server)); config->server[end - 1] == '/'; end--)
        config->server[end - 1] = '\0';
    g_autoptr(GUri) uri = g_uri_parse(config->server, G_URI_FLAGS_ENCODED, NULL);
    const char *scheme = uri ? g_uri_get_scheme(uri) : "", *host = uri ? g_uri_get_host(uri) : NULL;
    if (!host || !*host || (!g_str_equal(scheme, "https") && !g_str_equal(scheme, "http")) || g_uri_get_query(uri) ||
        g_uri_get_fragment(uri) || g_uri_get_userinfo(uri))
        return fail(error, "its cluster's server is not a URL of the form https://HOST[:PORT][/PATH]");
    return true;
}

/* Either flag replaces both of the file's settings. */
static bool read_trust(KubeConfig *config, Yaml cluster, const Overrides *given, GError **error) {
    Yaml trust = given->ca_file || given->insecure ? (Yaml){0} : cluster;
    Source ca = {0};
    bool read = field_read_pem(trust, "certificate-authority", given->ca_file, &ca, error);
    g_autofree char *ca_path = ca.path;
    config->ca = ca_path ? file_read(ca_path, NULL, error) : ca.text;
    config->insecure = given->insecure || yaml_is_true(yaml_get(trust, "insecure-skip-tls-verify"));
    if (!read)
        return false;
    if (ca_path && !config->ca)
        return fail_within(error, "certificate-authority: ");
    if (config->ca && !x509_has_certificate(config->ca))
        return fail(error, "its certificate-authority holds no PEM certificate");
    return !config->ca || !config->insecure ||
           fail(error, "it has both a certificate-authority and insecure-skip-tls-verify");
}

static bool read_cluster(KubeConfig *config, Yaml cluster, const Overrides *given, GError **error) {
    bool names_server = given->server || given->tls_server_name;
    config->tls_server_name = g_strdup(names_server ? given->tls_server_name : field_text(cluster, "tls-server-name"));
    config->proxy_url = g_strdup(field_text(cluster, "proxy-url"));
    config->exec.cluster_config = exec_extension(cluster);
    if (config->tls_server_name && !x509_is_host(config->tls_server_name))
        return fail(error, "tls-server-name is neither a DNS name nor an IP address");
    return read_trust(config, cluster, given, error) &&
           read_server(config, field_or(cluster, "server", given->server), error);
}

static bool find_context(GPtrArray *files, const Overrides *given, Yaml *context, GError **error) {
    const char *name = given->context;
    for (guint i = 0; i < files->len; i++) {
        Yaml root = yaml_root(files->pdata[i]);
        if (root.node && !yaml_is_mapping(root))
            return fail(error, "it is not a mapping with clusters, contexts and users");
        name = name ? name : field_text(root, "current-context");
    }
    if (!name)
        return given->server || given->cluster || fail(error, "it has no current-context");
    return field_find_entry(files, "context", name, context, error) &&
           (given->server || field_or(*context, "cluster", given->cluster) ||
            fail(error, "its context \"%s\" names no cluster", name));
}

/* One that only the context names may be missing, if other flags take its place. */
static bool find_part(GPtrArray *files, Yaml context, const char *kind, const char *given, bool is_optional,
                      Yaml *found, GError **error) {
    const char *name = field_or(context, kind, given);
    bool may_be_missing = is_optional && !given;
    return !name || field_find_entry(files, kind, name, found, may_be_missing ? NULL : error) || may_be_missing;
}

bool overrides_give_credentials(const Overrides *overrides) {
    return overrides->token || overrides->certificate_file || overrides->username;
}

KubeConfig *kubeconfig_from_files(GPtrArray *files, const Overrides *overrides, GError **error) {
    g_autoptr(KubeConfig) config = g_new0(KubeConfig, 1);
    Yaml context = {0}, cluster = {0}, user = {0};
    bool gives_user = overrides_give_credentials(overrides);
    if (!find_context(files, overrides, &context, error) ||
        !find_part(files, context, "cluster", overrides->cluster, overrides->server, &cluster, error) ||
        !find_part(files, context, "user", overrides->user, gives_user, &user, error) ||
        !user_read(config, user, overrides, error) || !read_cluster(config, cluster, overrides, error))
        return NULL;
    if (config->oidc)
        oidc_set_origin(config->oidc, field_or(context, "user", overrides->user), files, overrides);
    config->namespace = g_strdup(field_text(context, "namespace"));
    return g_steal_pointer(&config);
}
