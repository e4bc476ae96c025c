#include "server/kubeconfig/proxy.h"
#include "tests/unit/unit.h"

static bool chooses(const char *expected, const char *server, const char *configured, const char *no_proxy) {
    g_auto(GStrv) environment = g_environ_setenv(NULL, "no_proxy", no_proxy, TRUE);
    environment = g_environ_setenv(environment, "HTTPS_PROXY", "gate", TRUE);
    environment = g_environ_setenv(environment, "https_proxy", "second-choice", TRUE);
    g_autofree char *proxy = NULL;
    proxy_choose(server, configured, environment, &proxy, NULL);
    return g_strcmp0(proxy, expected) == 0;
}

TEST(no_proxy_is_read_as_go_reads_it) {
    static const struct {
        const char *server, *no_proxy;
        bool direct;
    } rows[] = {
        {"https://api.example.com", "", false},
        {"https://api.example.com", "a, * ,b", true},
        {"https://API.example.com", "Example.com", true},
        {"https://example.com", "example.com", true},
        {"https://notexample.com", "example.com", false},
        {"https://example.com", ".example.com,*.example.com", false},
        {"https://api.example.com", "*.example.com", true},
        {"https://api.example.com", "*.example.com:443", true},
        {"https://api.example.com:6443", "api.example.com:443", false},
        {"https://10.1.2.3", "10.0.0.0/15", true},
        {"https://10.2.2.3", "10.0.0.0/15,2.3,::/0,10.0.0.0/33,/", false},
        {"https://10.1.2.3:6443", "10.1.2.3:6443", true},
        {"https://[fd00::1]:6443", "fd00::/8", true},
        {"https://[fd00::1]:6443", "[fd00:0::1]:6443", true},
        {"https://[fd00::1]:6443", "fd00::2,0.0.0.0/0", false},
        {"https://127.0.0.2", "", true},
        {"https://[::1]", "", true},
        {"https://localhost", "", true},
        {"http://api.example.com", "", true},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
        if (!chooses(rows[i].direct ? "" : "http://gate:80", rows[i].server, NULL, rows[i].no_proxy))
            CU_assertImplementation(CU_FALSE, __LINE__, rows[i].no_proxy, rows[i].server, "", CU_FALSE);
}

TEST(proxy_url_overrides_the_environment_and_gets_gos_ports) {
    CU_ASSERT(chooses("socks5h://u:p%40@gate:1080", "https://localhost", "socks5://u:p%40@gate", "*"));
    CU_ASSERT(chooses("https://[::1]:443", "https://a", "https://[::1]/", "*"));
    CU_ASSERT(chooses("http://u%40corp:p@gate:8080", "https://a", "http://u@corp:p@gate:8080", ""));
    CU_ASSERT(chooses(NULL, "https://a", "ftp://gate", ""));
}
