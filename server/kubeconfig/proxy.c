#include "server/kubeconfig/proxy.h"

#include "handlers/base/json.h"

#include <arpa/inet.h>
#include <string.h>

#define ADDRESS_BITS 128
#define IPV4_OFFSET 96 /* an IPv4 address is kept in its IPv6 form, ::ffff:a.b.c.d */

typedef struct {
    const char *host; /* in lower case */
    int port;
    bool is_address;
    struct in6_addr address;
} Destination;

static bool parse_address(const char *text, struct in6_addr *address) {
    g_autofree char *as_ipv6 = g_strconcat(strchr(text, ':') ? "" : "::ffff:", text, NULL);
    return inet_pton(AF_INET6, as_ipv6, address) == 1;
}

/* libcurl's NO_PROXY has no ports, and takes ".example.com" for example.com too, so it would disagree with kubectl.
 * GLib matches networks only in GIO, which we do not link. */
static bool is_in_network(const Destination *to, const char *network) {
    g_auto(GStrv) parts = g_strsplit(network, "/", 2);
    struct in6_addr base;
    guint64 offset = strchr(network, ':') ? 0 : IPV4_OFFSET, bits;
    if (!to->is_address || !parse_address(parts[0], &base) ||
        !g_ascii_string_to_unsigned(parts[1], 10, 0, ADDRESS_BITS - offset, &bits, NULL) ||
        !IN6_IS_ADDR_V4MAPPED(&base) != !IN6_IS_ADDR_V4MAPPED(&to->address))
        return false;
    for (guint64 bit = 0; bit < offset + bits; bit++)
        if ((base.s6_addr[bit / 8] ^ to->address.s6_addr[bit / 8]) & 0x80 >> bit % 8)
            return false;
    return true;
}

/* "example.com" takes that name and those below it; ".example.com" and "*.example.com" take only those below. */
static bool is_host(const Destination *to, const char *pattern) {
    struct in6_addr address;
    if (parse_address(pattern, &address))
        return to->is_address && IN6_ARE_ADDR_EQUAL(&address, &to->address);
    if (to->is_address)
        return false;
    pattern += g_str_has_prefix(pattern, "*.");
    g_autofree char *suffix = g_strconcat(*pattern == '.' ? "" : ".", pattern, NULL);
    return g_str_equal(to->host, pattern) || g_str_has_suffix(to->host, suffix);
}

static bool matches(const Destination *to, const char *entry) {
    if (strchr(entry, '/'))
        return is_in_network(to, entry);
    if (g_str_equal(entry, "*") || is_host(to, entry))
        return true;
    g_autofree char *url = g_strconcat("https://", entry, NULL);
    g_autofree char *host = NULL;
    int port;
    return g_uri_split_network(url, G_URI_FLAGS_NONE, NULL, &host, &port, NULL) && port == to->port &&
           is_host(to, host);
}

static const char *variable(char **environment, const char *name) {
    g_autofree char *lower = g_ascii_strdown(name, -1);
    const char *value = g_environ_getenv(environment, name);
    value = value && *value ? value : g_environ_getenv(environment, lower);
    return value ? value : "";
}

static int default_port(const char *scheme) {
    return g_str_equal(scheme, "https") ? 443 : g_str_equal(scheme, "http") ? 80 : 1080;
}

static const char *from_environment(const char *server, char **environment) {
    g_autofree char *scheme = NULL, *written = NULL;
    Destination to;
    if (!g_uri_split_network(server, G_URI_FLAGS_ENCODED, &scheme, &written, &to.port, NULL))
        return "";
    g_autofree char *host = g_ascii_strdown(written, -1);
    to.host = host;
    to.port = to.port > 0 ? to.port : default_port(scheme);
    to.is_address = parse_address(host, &to.address);

    g_autofree char *list = g_ascii_strdown(variable(environment, "NO_PROXY"), -1);
    g_auto(GStrv) entries = g_strsplit(list, ",", -1);
    for (char **entry = entries; *entry; entry++)
        if (*g_strstrip(*entry) && matches(&to, *entry))
            return "";
    if (g_str_equal(host, "localhost") || matches(&to, "127.0.0.0/8") || matches(&to, "::1"))
        return "";
    return variable(environment, g_str_equal(scheme, "https") ? "HTTPS_PROXY" : "HTTP_PROXY");
}

bool proxy_choose(const char *server, const char *configured, char **environment, char **proxy, GError **error) {
    const char *chosen = configured ? configured : from_environment(server, environment);
    if (!*chosen) {
        *proxy = g_strdup("");
        return true;
    }
    g_autoptr(GString) url = g_string_new(strstr(chosen, "://") ? "" : "http://");
    const char *last_at = strrchr(chosen, '@'); /* Go lets a user's name have one too */
    g_string_append_len(url, chosen, last_at ? last_at - chosen : 0);
    g_string_replace(url, "@", "%40", 0);
    g_string_append(url, last_at ? last_at : chosen);
    g_autoptr(GUri) uri = g_uri_parse(url->str, G_URI_FLAGS_ENCODED, NULL);
    const char *scheme = uri && g_uri_get_host(uri) ? g_uri_get_scheme(uri) : "";
    if (!g_strv_contains(KEYS("http", "https", "socks5", "socks5h"), scheme)) /* the URL may hold a password */
        return fail(error, "%s is not an http, https or socks5 URL", configured ? "proxy-url" : "the proxy variable");
    /* Go leaves names to a SOCKS proxy, which libcurl does only for socks5h. */
    *proxy = g_uri_join(G_URI_FLAGS_ENCODED, g_str_equal(scheme, "socks5") ? "socks5h" : scheme,
                        g_uri_get_userinfo(uri), g_uri_get_host(uri),
                        g_uri_get_port(uri) > 0 ? g_uri_get_port(uri) : default_port(scheme), "", NULL, NULL);
    return true;
}
