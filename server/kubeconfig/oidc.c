#include "server/kubeconfig/oidc.h"

#include "handlers/base/containers.h"
#include "handlers/base/times.h"
#include "server/base/files.h"
#include "server/kubeconfig/fields.h"
#include "server/kubeconfig/subprocess.h"

#define RENEW_BEFORE (10 * SECOND) /* kubectl's margin: it would not renew a token any sooner */

struct Oidc {
    char *token;       /* as it was loaded, or NULL */
    char *path, *user; /* where kubectl stores the next */
    GStrv kubectl;     /* a command that makes one request */
};

/* Guards the kubeconfig files. Clusters can share a user, and an issuer may end a session whose refresh token comes
 * twice, so others have to wait while kubectl runs. */
static Lock renewal_lock;

static char *token_of(Yaml user) {
    return g_strdup(field_text(yaml_get(yaml_get(user, "auth-provider"), "config"), "id-token"));
}

Oidc *oidc_new(Yaml user) { return NEW(Oidc, .token = token_of(user), .path = g_strdup(user.file->path)); }

void oidc_free(Oidc *oidc) {
    g_free(oidc->token);
    g_free(oidc->path);
    g_free(oidc->user);
    g_strfreev(oidc->kubectl);
    g_free(oidc);
}

void oidc_set_origin(Oidc *oidc, const char *user, GPtrArray *files, const Overrides *given) {
    const char *flags[][2] = {
        {"kubeconfig", files->len == 1 ? oidc->path : NULL}, /* several can only come from $KUBECONFIG */
        {"context", given->context},
        {"cluster", given->cluster},
        {"user", user},
        {"server", given->server},
        {"tls-server-name", given->tls_server_name},
        {"certificate-authority", given->ca_file},
        {"insecure-skip-tls-verify", given->insecure ? "true" : NULL}};
    g_autoptr(GStrvBuilder) command = g_strv_builder_new();
    g_strv_builder_add_many(command, "kubectl", "get", "--raw=/version", "--request-timeout=30s", NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(flags); i++) {
        g_autofree char *flag = g_strconcat("--", flags[i][0], "=", flags[i][1], NULL);
        if (flags[i][1])
            g_strv_builder_add(command, flag);
    }
    oidc->kubectl = g_strv_builder_end(command);
    oidc->user = g_strdup(user);
}

/* 0 when the JSON Web Token does not tell. */
static gint64 expiry_of(const char *token) {
    g_auto(GStrv) parts = g_strsplit(token, ".", 3);
    if (!parts[1])
        return 0;
    g_autofree char *padded = g_strconcat(g_strdelimit(g_strdelimit(parts[1], "-", '+'), "_", '/'), "==", NULL);
    gsize length = 0;
    g_autofree guchar *claims = g_base64_decode(padded, &length);
    Json root;
    return json_parse((char *)claims, length, NULL, &root, NULL) ? json_integer(json_get(root, "exp")) : 0;
}

/* A token that does not tell is left for the API server to judge. */
static gint64 time_left(const char *token) {
    if (!token)
        return 0;
    gint64 expiry = expiry_of(token), now = g_get_real_time() / SECOND;
    return expiry ? (CLAMP(expiry, now, now + DAY / SECOND) - now) * SECOND : DAY;
}

/* NULL when the file no longer has one. */
static char *read_stored_token(const Oidc *oidc) {
    size_t length;
    g_autofree char *text = file_read(oidc->path, &length, NULL);
    g_autoptr(YamlFile) file = text ? yaml_file_parse(oidc->path, text, length, NULL) : NULL;
    g_autoptr(GPtrArray) files = g_ptr_array_new();
    g_ptr_array_add(files, file);
    Yaml user;
    return file && field_find_entry(files, "user", oidc->user, &user, NULL) ? token_of(user) : NULL;
}

/* kubectl renews before it connects, so the file counts, and not whether its request succeeds. */
static char *renew(const Oidc *oidc, Sleeper *stop, GError **error) {
    HOLD(&renewal_lock);
    g_autofree char *stored = read_stored_token(oidc);
    if (time_left(stored) > RENEW_BEFORE)
        return g_steal_pointer(&stored);
    g_autoptr(GString) output = g_string_new(NULL);
    g_autoptr(GError) failure = NULL;
    subprocess_run(oidc->kubectl, NULL, false, stop, output, &failure);
    g_autofree char *renewed = read_stored_token(oidc);
    if (time_left(renewed))
        return g_steal_pointer(&renewed);
    g_set_error(error, INPUT_ERROR, 0, "user \"%s\" has no valid id-token, and kubectl has not renewed it in %s%s%s",
                oidc->user, oidc->path, failure ? ": " : "", failure ? failure->message : "");
    return NULL;
}

char *oidc_token(const Oidc *oidc, Sleeper *stop, gint64 *stale_at, GError **error) {
    char *token = time_left(oidc->token) > RENEW_BEFORE ? g_strdup(oidc->token) : renew(oidc, stop, error);
    *stale_at = MIN(*stale_at, g_get_monotonic_time() + time_left(token) - RENEW_BEFORE);
    return token;
}
