#include "server/kubeconfig/user.h"

#include "server/kubeconfig/fields.h"
#include "server/kubeconfig/oidc.h"

#include <string.h>

#define MAX_IMPERSONATION_HEADERS 1000 /* aliases can multiply a list */

static bool read_exec(ExecPlugin *plugin, Yaml exec, GError **error) {
    const char *command = field_text(exec, "command");
    plugin->api_version = g_strdup(field_text(exec, "apiVersion"));
    if (!command || !plugin->api_version)
        return fail(error, "its user's exec needs a command and an apiVersion");
    plugin->install_hint = g_strdup(field_text(exec, "installHint"));
    plugin->wants_cluster_info = yaml_is_true(yaml_get(exec, "provideClusterInfo"));
    plugin->never_interactive = g_strcmp0(field_text(exec, "interactiveMode"), "Never") == 0;
    plugin->needs_terminal = g_strcmp0(field_text(exec, "interactiveMode"), "Always") == 0;
    plugin->arguments = g_ptr_array_new_with_free_func(g_free);
    plugin->environment = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(plugin->arguments, strchr(command, '/') ? field_path(exec, "command") : g_strdup(command));
    Yaml arguments = yaml_get(exec, "args"), environment = yaml_get(exec, "env");
    for (size_t i = 0; yaml_item(arguments, i).node; i++)
        g_ptr_array_add(plugin->arguments, g_strconcat("", yaml_text(yaml_item(arguments, i)), NULL));
    g_ptr_array_add(plugin->arguments, NULL);
    for (size_t i = 0; yaml_item(environment, i).node; i++) {
        const char *name = field_text(yaml_item(environment, i), "name");
        if (!name || strchr(name, '='))
            return fail(error, "its user's exec has an env entry without a valid name");
        g_ptr_array_add(plugin->environment,
                        g_strconcat(name, "=", field_text(yaml_item(environment, i), "value"), NULL));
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

static bool impersonate_groups(KubeConfig *config, Yaml user, const char *const *given, GError **error) {
    if (!given)
        return impersonate_each(config, "Impersonate-Group", yaml_get(user, "as-groups"), error);
    for (; *given; given++)
        if (!impersonate(config, "Impersonate-Group", *given, error))
            return false;
    return true;
}

static bool read_impersonation(KubeConfig *config, Yaml user, const Overrides *given, GError **error) {
    config->impersonation = g_ptr_array_new_with_free_func(g_free);
    if (!impersonate(config, "Impersonate-Uid", field_or(user, "as-uid", given->as_uid), error) ||
        !impersonate_groups(config, user, given->as_groups, error))
        return false;
    Yaml extra = yaml_get(user, "as-user-extra"), key, values;
    for (size_t i = 0; yaml_member(extra, i, &key, &values); i++) {
        g_autofree char *escaped = g_uri_escape_string(yaml_text(key) ? yaml_text(key) : "", NULL, FALSE);
        g_autofree char *header = g_strconcat("Impersonate-Extra-", escaped, NULL);
        if (!impersonate_each(config, header, values, error))
            return false;
    }
    const char *name = field_or(user, "as", given->as);
    if (config->impersonation->len && !name)
        return fail(error, "its user has as-uid, as-groups or as-user-extra, but no \"as\"");
    return impersonate(config, "Impersonate-User", name, error);
}

/* kubectl has dropped all other providers. */
static bool read_auth_provider(KubeConfig *config, Yaml user, GError **error) {
    if (g_strcmp0(field_text(yaml_get(user, "auth-provider"), "name"), "oidc") != 0)
        return fail(error,
                    "its user has an auth-provider other than oidc; use a token, a certificate or an exec plugin");
    config->oidc = oidc_new(user);
    return true;
}

static bool read_token_or_password(KubeConfig *config, Yaml user, const Overrides *given, GError **error) {
    /* As for kubectl, a tokenFile that can be read counts even before --token. */
    config->token = (Source){g_strdup(field_or(user, "token", given->token)), field_path(user, "tokenFile")};
    bool has_token = config->token.text || config->token.path;
    const char *username = field_or(user, "username", given->username);
    g_autofree char *pair =
        g_strconcat(username ? username : "", ":", field_or(user, "password", given->password), NULL);
    if (username && has_token)
        return fail(error, "its user has both a token and a username");
    config->password = username ? g_base64_encode((guchar *)pair, strlen(pair)) : NULL;
    bool has_provider = yaml_is_mapping(yaml_get(user, "auth-provider"));
    return has_token || username || !has_provider || read_auth_provider(config, user, error);
}

bool user_read(KubeConfig *config, Yaml user, const Overrides *given, GError **error) {
    if (!read_token_or_password(config, user, given, error) ||
        !field_read_pem(user, "client-certificate", given->certificate_file, &config->certificate, error))
        return false;
    bool has_certificate = config->certificate.text || config->certificate.path;
    if (has_certificate && !field_read_pem(user, "client-key", given->key_file, &config->key, error))
        return false;
    if (has_certificate && !config->key.text && !config->key.path)
        return fail(error, "its user needs both client-certificate and client-key, or neither");
    Yaml exec = yaml_get(user, "exec");
    if (yaml_is_mapping(exec) && !config->password && !read_exec(&config->exec, exec, error))
        return false;
    return read_impersonation(config, user, given, error);
}
