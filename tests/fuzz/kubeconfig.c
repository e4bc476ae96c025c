/* Any text gives a KubeConfig or an error. No plugin is run and no connection is made. */
#include "server/kubeconfig/kubeconfig.h"

#include "server/base/files.h"
#include "server/kubeconfig/proxy.h"
#include "tests/fuzz/fuzz.h"

/* Takes the place of server/base/files.c, so that a mutated path reads nothing from this machine. */
char *file_read(const char *path, G_GNUC_UNUSED size_t *length, GError **error) {
    g_set_error(error, INPUT_ERROR, 0, "cannot read %s", path);
    return NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    g_autoptr(GError) error = NULL;
    g_autoptr(YamlFile) file = yaml_file_parse("config", size ? (const char *)data : "", size, &error);
    g_autoptr(GPtrArray) files = g_ptr_array_new();
    g_ptr_array_add(files, file);
    g_autoptr(KubeConfig) config = file ? kubeconfig_from_files(files, &(Overrides){0}, &error) : NULL;
    g_assert(!config != !error);
    if (config && config->exec.cluster_config)
        assert_is_json(config->exec.cluster_config);
    if (config) { /* the namespace stands in for the text of the variables */
        g_auto(GStrv) environment =
            g_environ_setenv(NULL, "NO_PROXY", config->namespace ? config->namespace : "", TRUE);
        proxy_choose(config->server, config->proxy_url, environment, &config->proxy, &error);
        g_assert(!config->proxy != !error);
    }
    return 0;
}
