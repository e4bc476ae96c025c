#include "server/kubeconfig/exec_plugin.h"

#include "handlers/base/json_build.h"
#include "handlers/base/times.h"
#include "server/kubeconfig/subprocess.h"

#include <string.h>
#include <unistd.h>

static char *exec_info(const KubeConfig *config, bool interactive) {
    g_autoptr(cJSON) info = cJSON_CreateObject();
    json_set_text(info, config->exec.api_version, "apiVersion");
    json_set_text(info, "ExecCredential", "kind");
    json_set(info, cJSON_CreateBool(interactive), "spec", "interactive");
    if (config->exec.wants_cluster_info) {
        g_autofree char *ca = config->ca ? g_base64_encode((const guchar *)config->ca, strlen(config->ca)) : NULL;
        json_set_text(info, config->server, "spec", "cluster", "server");
        if (ca)
            json_set_text(info, ca, "spec", "cluster", "certificate-authority-data");
        if (config->tls_server_name)
            json_set_text(info, config->tls_server_name, "spec", "cluster", "tls-server-name");
        if (config->insecure)
            json_set(info, cJSON_CreateTrue(), "spec", "cluster", "insecure-skip-tls-verify");
        if (config->proxy_url)
            json_set_text(info, config->proxy_url, "spec", "cluster", "proxy-url");
        if (config->exec.cluster_config)
            json_set(info, cJSON_CreateRaw(config->exec.cluster_config), "spec", "cluster", "config");
    }
    return cJSON_PrintUnformatted(info);
}

static char **plugin_environment(const KubeConfig *config, bool interactive) {
    g_autofree char *info = exec_info(config, interactive);
    char **environment = g_environ_setenv(g_get_environ(), "KUBERNETES_EXEC_INFO", info, TRUE);
    for (guint i = 0; i < config->exec.environment->len; i++) {
        g_auto(GStrv) entry = g_strsplit(config->exec.environment->pdata[i], "=", 2);
        environment = g_environ_setenv(environment, entry[0], entry[1], TRUE);
    }
    return environment;
}

static char *optional_string(Json value) {
    return json_type(value) == JSON_STRING && value.length > 2 ? json_string(value) : NULL;
}

static bool read_output(const ExecPlugin *plugin, const GString *output, Credentials *credentials, GError **error) {
    Json root;
    if (!json_parse(output->str, output->len, NULL, &root, error))
        return fail_within(error, "its output is ");
    Json version = json_get(root, "apiVersion"), status = json_get(root, "status");
    if (version.start && !json_is(version, plugin->api_version))
        return fail(error, "its output has another apiVersion than the kubeconfig's %s", plugin->api_version);
    credentials->token = optional_string(json_get(status, "token"));
    credentials->pair = (PemPair){optional_string(json_get(status, "clientCertificateData")),
                                  optional_string(json_get(status, "clientKeyData"))};
    gint64 expiry = time_from_json(json_get(status, "expirationTimestamp"));
    credentials->stale_at = expiry ? g_get_monotonic_time() + (expiry - g_get_real_time()) : G_MAXINT64;
    return credentials->token || credentials->pair.certificate ||
           fail(error, "its output has neither status.token nor status.clientCertificateData");
}

bool exec_plugin_run(const KubeConfig *config, Sleeper *stop, Credentials *credentials, GError **error) {
    const ExecPlugin *plugin = &config->exec;
    char **arguments = (char **)plugin->arguments->pdata;
    bool interactive = !plugin->never_interactive && isatty(STDIN_FILENO);
    if (plugin->needs_terminal && !interactive)
        return fail(error, "exec plugin %s has interactiveMode Always, and standard input is no terminal",
                    arguments[0]);
    g_auto(GStrv) environment = plugin_environment(config, interactive);
    g_autoptr(GString) output = g_string_new(NULL);
    g_autoptr(GError) failure = NULL;
    if (subprocess_run(arguments, environment, interactive, stop, output, &failure) &&
        read_output(plugin, output, credentials, &failure))
        return true;
    if (failure->domain == G_SPAWN_ERROR)
        return fail(error, "exec plugin: %s. %s", failure->message, plugin->install_hint ? plugin->install_hint : "");
    return fail(error, "exec plugin %s: %s", arguments[0], failure->message);
}
