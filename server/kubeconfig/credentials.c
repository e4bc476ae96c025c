#include "server/kubeconfig/credentials.h"

#include "handlers/base/times.h"
#include "server/base/files.h"
#include "server/kubeconfig/exec_plugin.h"
#include "server/kubeconfig/oidc.h"

#define FILE_REREAD MINUTE /* client-go's period; projected tokens are replaced well before they end */
#define FILE_RETRY SECOND

void credentials_clear(Credentials *credentials) {
    g_free(credentials->token);
    g_free(credentials->ca);
    pem_pair_clear(&credentials->pair);
    *credentials = (Credentials){0};
}

static bool read_source(const Source *source, char **text, GError **error) {
    *text = source->path ? file_read(source->path, NULL, error) : g_strdup(source->text);
    return *text || !source->path;
}

static bool check(Credentials *credentials, GError **error) {
    for (const char *at = credentials->token ? g_strstrip(credentials->token) : ""; *at; at++)
        if (!g_ascii_isprint(*at))
            return fail(error, "the token has a line break or a character outside ASCII");
    if (credentials->token && !*credentials->token)
        return fail(error, "the token is empty");
    Validity validity;
    if (credentials->pair.certificate && !x509_check_pair(&credentials->pair, &validity, error))
        return fail_within(error, "client certificate: ");
    return true;
}

/* A token that is also given inline serves while the file cannot be read. */
static bool read_token(const Source *source, Credentials *fresh, GError **error) {
    if (read_source(source, &fresh->token, source->text ? NULL : error))
        return true;
    fresh->token = g_strdup(source->text);
    fresh->stale_at = g_get_monotonic_time() + FILE_RETRY;
    return fresh->token != NULL;
}

static bool fetch(const KubeConfig *config, Sleeper *stop, Credentials *fresh, GError **error) {
    fresh->stale_at = g_get_monotonic_time() + FILE_REREAD;
    if (!read_token(&config->token, fresh, error) ||
        !read_source(&config->certificate, &fresh->pair.certificate, error) ||
        !read_source(&config->key, &fresh->pair.key, error))
        return false;
    if (config->oidc && !(fresh->token = oidc_token(config->oidc, stop, &fresh->stale_at, error)))
        return false;
    bool needs_plugin = config->exec.arguments && !fresh->token && !fresh->pair.certificate;
    return (!needs_plugin || exec_plugin_run(config, stop, fresh, error)) && check(fresh, error);
}

/* True when this thread has to refresh. Others wait for it, so that a plugin runs once at a time. */
static bool claim_refresh(CredentialCache *cache) {
    HOLD(&cache->lock);
    while (cache->refreshing)
        condition_wait(&cache->refreshed, &cache->lock, 0);
    cache->refreshing = !cache->why_none && g_get_monotonic_time() >= cache->current.stale_at;
    return cache->refreshing;
}

static bool refresh(CredentialCache *cache, const KubeConfig *config, Sleeper *stop, GError **error) {
    g_auto(Credentials) fresh = {0};
    g_autoptr(GError) failure = NULL;
    bool fetched = fetch(config, stop, &fresh, &failure);
    HOLD(&cache->lock);
    if (fetched) {
        Credentials old = cache->current;
        fresh.serial = old.serial + 1;
        cache->current = fresh;
        fresh = old;
    }
    /* A file can be missing or half written for a moment, and what it held before may well be valid still. */
    bool kept = !fetched && cache->current.serial && !config->exec.arguments;
    if (kept)
        cache->current.stale_at = g_get_monotonic_time() + FILE_RETRY;
    else if (!fetched)
        g_propagate_error(error, g_steal_pointer(&failure));
    cache->refreshing = false;
    pthread_cond_broadcast(&cache->refreshed);
    return fetched || kept;
}

bool credentials_get(CredentialCache *cache, const KubeConfig *config, Sleeper *stop, Credentials *copy,
                     GError **error) {
    if (claim_refresh(cache) && !refresh(cache, config, stop, error))
        return fail_within(error, "credentials: ");
    HOLD(&cache->lock);
    const Credentials *current = &cache->current;
    if (cache->why_none && !current->token)
        return fail(error, "%s", cache->why_none);
    *copy = (Credentials){g_strdup(current->token),
                          {g_strdup(current->pair.certificate), g_strdup(current->pair.key)},
                          g_strdup(current->ca),
                          current->stale_at,
                          current->serial};
    return true;
}

void credentials_reject(CredentialCache *cache, const Credentials *rejected) {
    cache->was_rejected = true;
    HOLD(&cache->lock);
    if (cache->current.serial == rejected->serial)
        cache->current.stale_at = 0;
}

bool credentials_give(CredentialCache *cache, const char *token, const char *ca, const char *why_none) {
    g_auto(Credentials) given = {.token = g_strdup(token), .ca = g_strdup(ca)};
    if (!check(&given, NULL))
        credentials_clear(&given);
    HOLD(&cache->lock);
    cache->why_none = why_none;
    Credentials old = cache->current;
    cache->current = given;
    given = old;
    return g_strcmp0(old.token, cache->current.token) != 0 || g_strcmp0(old.ca, cache->current.ca) != 0;
}
