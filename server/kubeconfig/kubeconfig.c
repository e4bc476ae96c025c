/* From kubeconfig files to a KubeConfig. kubeconfig_load.c finds the files. */
#include "server/kubeconfig/kubeconfig.h"

#include "certs/x509.h"
#include "handlers/base/json.h"
#include "server/base/files.h"

#include <string.h>

#define MAX_IMPERSONATION_HEADERS 1000 /* aliases can multiply a list */

void kubeconfig_free(KubeConfig *config) {
    char *strings[] = {config->server,
                       config->tls_server_name,
                       config->proxy_url,
                       config->proxy,
                       config->ca,
                       config->namespace,
                       config->token.text,
                       config->token.path,
                       config->certificate.text,
                       config->certificate.path,
                       config->key.text,
                       config->key.path,
                       config->exec.api_version,
                       config->exec.install_hint,
                       config->exec.cluster_config};
    for (size_t i = 0; i < G_N_ELEMENTS(strings); i++)
        g_free(strings[i]);
    g_clear_pointer(&config->exec.arguments, g_ptr_array_unref);
    g_clear_pointer(&config->exec.environment, g_ptr_array_unref);
    g_clear_pointer(&config->impersonation, g_ptr_array_unref);
    g_free(config);
}

static const char *text_at(Yaml mapping, const char *key) { return yaml_text(yaml_get(mapping, key)); }

/* A relative path starts at the file that holds it. */
static char *path_at(Yaml mapping, const char *key) {
    const char *path = text_at(mapping, key);
    if (!path)
        return NULL;
    g_autofree char *relative = g_path_get_dirname(mapping.file->path);
    g_autofree char *directory = g_canonicalize_filename(relative, NULL);
    return g_path_is_absolute(path) ? g_strdup(path) : g_build_filename(directory, path, NULL);
}

/* Finds the context, cluster or user of that name. */
static bool find_entry(GPtrArray *files, const char *kind, const char *name, Yaml *found, GError **error) {
    g_autofree char *list_key = g_strconcat(kind, "s", NULL);
    g_autoptr(GString) known = g_string_new(NULL);
    for (guint i = 0; i < files->len; i++) {
        Yaml list = yaml_get(yaml_root(files->pdata[i]), list_key);
        for (size_t j = 0; yaml_item(list, j).node; j++) {
            const char *candidate = text_at(yaml_item(list, j), "name");
            *found = yaml_get(yaml_item(list, j), kind);
            if (g_strcmp0(candidate, name) == 0)
                return true;
            if (candidate && known->len < 200)
                g_string_append_printf(known, "%s%s", known->len ? ", " : "", candidate);
        }
    }
    return fail(error, "it has no %s \"%s\" (it has: %s)", kind, name, known->len ? known->str : "none");
}

static bool read_source(Yaml mapping, const char *key, Source *source, GError **error) {
    g_autofree char *data_key = g_strconcat(key, "-data", NULL);
    const char *encoded = text_at(mapping, data_key);
    if (!encoded) {
        source->path = path_at(mapping, key);
        return true;
    }
    gsize length = 0;
    g_autofree guchar *decoded = g_base64_decode(encoded, &length);
    source->text = g_strndup((const char *)decoded, length);
    return (source->text && strstr(source->text, "-----BEGIN ")) || fail(error, "%s is not PEM in base64", data_key);
}

static bool read_server(KubeConfig *config, const char *server, GError **error) {
    if (!server)
        return fail(error, "its cluster has no server");
    config->server = g_strconcat(strstr(server, "://") ? "" : "https://", server, NULL);
    for (size_t end = strlen(g_strchomp(config->server)); config->server[end - 1] == '/'; end--)
        config->server[end - 1] = '\0';
    g_autoptr(GUri) uri = g_uri_parse(config->server, G_URI_FLAGS_ENCODED, NULL);
    const char *scheme = uri ? g_uri_get_scheme(uri) : "", *host = uri ? g_uri_get_host(uri) : NULL;
    if (!host || !*host || (!g_str_equal(scheme, "https") && !g_str_equal(scheme, "http")) || g_uri_get_query(uri) ||
        g_uri_get_fragment(uri) || g_uri_get_userinfo(uri))
        return fail(error, "its cluster's server is not a URL of the form https://HOST[:PORT][/PATH]");
    return true;
}

static char *exec_extension(Yaml cluster) {
    Yaml extensions = yaml_get(cluster, "extensions");
    for (size_t i = 0; yaml_item(extensions, i).node; i++)
        if (g_strcmp0(text_at(yaml_item(extensions, i), "name"), "client.authentication.k8s.io/exec") == 0)
            return yaml_to_json(yaml_get(yaml_item(extensions, i), "extension"));
    return NULL;
}

static bool read_cluster(KubeConfig *config, Yaml cluster, GError **error) {
    Source ca = {0};
    bool read = read_source(cluster, "certificate-authority", &ca, error);
    g_autofree char *ca_path = ca.path;
    config->ca = ca.text;
    config->tls_server_name = g_strdup(text_at(cluster, "tls-server-name"));
    config->proxy_url = g_strdup(text_at(cluster, "proxy-url"));
    config->exec.cluster_config = exec_extension(cluster);
    config->insecure = yaml_is_true(yaml_get(cluster, "insecure-skip-tls-verify"));
    if (!read || !read_server(config, text_at(cluster, "server"), error))
        return false;
    if (ca_path)
        config->ca = file_read(ca_path, NULL, error);
    if (ca_path && !config->ca)
        return fail_within(error, "certificate-authority: ");
    if (config->ca && !x509_has_certificate(config->ca))
        return fail(error, "its certificate-authority holds no PEM certificate");
    if (config->ca && config->insecure)
        return fail(error, "it has both a certificate-authority and insecure-skip-tls-verify");
    if (config->tls_server_name && !x509_is_host(config->tls_server_name))
        return fail(error, "tls-server-name is neither a DNS name nor an IP address");
    return true;
}

static bool read_exec(ExecPlugin *plugin, Yaml exec, GError **error) {
    const char *command = text_at(exec, "command");
    plugin->api_version = g_strdup(text_at(exec, "apiVersion"));
    if (!command || !plugin->api_version)
        return fail(error, "its user's exec needs a command and an apiVersion");
    plugin->install_hint = g_strdup(text_at(exec, "installHint"));
    plugin->wants_cluster_info = yaml_is_true(yaml_get(exec, "provideClusterInfo"));
    plugin->never_interactive = g_strcmp0(text_at(exec, "interactiveMode"), "Never") == 0;
    plugin->needs_terminal = g_strcmp0(text_at(exec, "interactiveMode"), "Always") == 0;
    plugin->arguments = g_ptr_array_new_with_free_func(g_free);
    plugin->environment = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(plugin->arguments, strchr(command, '/') ? path_at(exec, "command") : g_strdup(command));
    Yaml arguments = yaml_get(exec, "args"), environment = yaml_get(exec, "env");
    for (size_t i = 0; yaml_item(arguments, i).node; i++)
        g_ptr_array_add(plugin->arguments, g_strconcat("", yaml_text(yaml_item(arguments, i)), NULL));
    g_ptr_array_add(plugin->arguments, NULL);
    for (size_t i = 0; yaml_item(environment, i).node; i++) {
        const char *name = text_at(yaml_item(environment, i), "name");
        if (!name || strchr(name, '='))
            return fail(error, "its user's exec has an env entry without a valid name");
        g_ptr_array_add(plugin->environment, g_strconcat(name, "=", text_at(yaml_item(environment, i), "value"), NULL));
    }
    return true;
}

static bool impersonate(KubeConfig *config, const char *header, const char *value, GError **error) {
    if (!value)
        return true;
    if (strpbrk(value, "\r\n"))
        return fail(error, "a name to impersonate has a line break");
    if (config->impersonation->len == MAX_IMPERSONATION_HEADERS)
        return fail(error, "its user impersonates more than the limit of %d names", MAX_IMPERSONATION_HEADERS);
    g_ptr_array_add(config->impersonation, g_strconcat(header, ": ", value, NULL));
    return true;
}

static bool impersonate_each(KubeConfig *config, const char *header, Yaml values, GError **error) {
    for (size_t i = 0; yaml_item(values, i).node; i++)
        if (!impersonate(config, header, yaml_text(yaml_item(values, i)), error))
            return false;
    return true;
}

static bool read_impersonation(KubeConfig *config, Yaml user, GError **error) {
    config->impersonation = g_ptr_array_new_with_free_func(g_free);
    if (!impersonate(config, "Impersonate-Uid", text_at(user, "as-uid"), error) ||
        !impersonate_each(config, "Impersonate-Group", yaml_get(user, "as-groups"), error))
        return false;
    Yaml extra = yaml_get(user, "as-user-extra"), key, values;
    for (size_t i = 0; yaml_member(extra, i, &key, &values); i++) {
        g_autofree char *escaped = g_uri_escape_string(yaml_text(key) ? yaml_text(key) : "", NULL, FALSE);
        g_autofree char *header = g_strconcat("Impersonate-Extra-", escaped, NULL);
        if (!impersonate_each(config, header, values, error))
            return false;
    }
    if (config->impersonation->len && !text_at(user, "as"))
        return fail(error, "its user has as-uid, as-groups or as-user-extra, but no \"as\"");
    return impersonate(config, "Impersonate-User", text_at(user, "as"), error);
}

static bool read_user(KubeConfig *config, Yaml user, GError **error) {
    if (yaml_is_mapping(yaml_get(user, "auth-provider")) || text_at(user, "username"))
        return fail(error, "its user has an auth-provider or a password; use a token, a certificate or an exec plugin");
    config->token = (Source){g_strdup(text_at(user, "token")), path_at(user, "tokenFile")};
    if (!read_source(user, "client-certificate", &config->certificate, error) ||
        !read_source(user, "client-key", &config->key, error))
        return false;
    if (!(config->certificate.text || config->certificate.path) != !(config->key.text || config->key.path))
        return fail(error, "its user needs both client-certificate and client-key, or neither");
    Yaml exec = yaml_get(user, "exec");
    if (yaml_is_mapping(exec) && !read_exec(&config->exec, exec, error))
        return false;
    return read_impersonation(config, user, error);
}

static bool read_context(KubeConfig *config, GPtrArray *files, const char *name, GError **error) {
    for (guint i = 0; i < files->len; i++) {
        Yaml root = yaml_root(files->pdata[i]);
        if (root.node && !yaml_is_mapping(root))
            return fail(error, "it is not a mapping with clusters, contexts and users");
        name = name ? name : text_at(root, "current-context");
    }
    if (!name)
        return fail(error, "it has no current-context");
    Yaml context, cluster, user;
    if (!find_entry(files, "context", name, &context, error))
        return false;
    const char *cluster_name = text_at(context, "cluster"), *user_name = text_at(context, "user");
    config->namespace = g_strdup(text_at(context, "namespace"));
    if (!cluster_name)
        return fail(error, "its context \"%s\" names no cluster", name);
    return find_entry(files, "cluster", cluster_name, &cluster, error) && read_cluster(config, cluster, error) &&
           (!user_name || (find_entry(files, "user", user_name, &user, error) && read_user(config, user, error)));
}

KubeConfig *kubeconfig_from_files(GPtrArray *files, const char *context, GError **error) {
    g_autoptr(KubeConfig) config = g_new0(KubeConfig, 1);
    return read_context(config, files, context, error) ? g_steal_pointer(&config) : NULL;
}
