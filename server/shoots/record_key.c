#include "server/shoots/record_key.h"

#include "server/base/log.h"

#include <openssl/rand.h>
#include <string.h>

#define KEY_BYTES 32
#define MAX_AGE MINUTE /* somebody may replace the Secret */

void record_key_clear(RecordKey *cache) { g_clear_pointer(&cache->key, g_free); }

static bool recall(RecordKey *cache, char **key) {
    HOLD(&cache->lock);
    bool is_fresh = cache->read_at && g_get_monotonic_time() < cache->read_at + MAX_AGE;
    *key = is_fresh ? g_strdup(cache->key) : NULL;
    return is_fresh;
}

static void remember(RecordKey *cache, const char *key) {
    HOLD(&cache->lock);
    g_free(cache->key);
    cache->key = g_strdup(key);
    cache->read_at = g_get_monotonic_time();
}

/* The key is the value as the API spells it, in base64. A short one counts as none. */
static bool read_secret(RecordKey *cache, const ShootClient *client, char **key, GError **error) {
    g_autoptr(WholeObject) secret = NULL;
    g_autoptr(GError) failure = NULL;
    const Query *query =
        QUERY(KIND_SECRET, client->policy.own_namespace, RECORD_KEY_SECRET, .parse = whole_object_parse);
    if (!kube_get(client->control, query, &secret, &failure) && !kube_error_is_refusal(failure))
        return pass_on(&failure, error);
    g_autofree char *text = json_excerpt(secret ? json_at(json_trusted(secret->json), "data", "key") : JSON_NONE);
    *key = strlen(text) >= KEY_BYTES ? g_steal_pointer(&text) : NULL;
    remember(cache, *key);
    return true;
}

bool record_key_get(RecordKey *cache, const ShootClient *client, char **key, GError **error) {
    return recall(cache, key) || read_secret(cache, client, key, error);
}

static bool create_secret(const ShootClient *client, const _Atomic gint64 *fence, GError **error) {
    unsigned char bytes[KEY_BYTES];
    if (RAND_bytes(bytes, sizeof bytes) != 1)
        return kube_fail(error, KUBE_ERROR_FAILED, "the system gives no random bytes for a key");
    g_autofree char *key = g_base64_encode(bytes, sizeof bytes);
    cJSON *secret = cJSON_CreateObject();
    json_set_text(secret, RECORD_KEY_SECRET, "metadata", "name");
    json_set_text(secret, key, "data", "key");
    g_autoptr(Write) write = write_create(KIND_SECRET, client->policy.own_namespace, secret);
    g_autoptr(GError) failure = NULL;
    return kube_write(client->control, write, &(WriteOptions){.fence = fence}, &failure) ||
           kube_error_is(failure, KUBE_ERROR_EXISTS) || kube_error_is_refusal(failure) || pass_on(&failure, error);
}

bool record_key_sign(RecordKey *cache, const ShootClient *client, const Write *write, const _Atomic gint64 *fence,
                     GError **error) {
    if (!record_wants_signature(write->body))
        return true;
    g_autofree char *key = NULL;
    if (!record_key_get(cache, client, &key, error) ||
        (!key && !(create_secret(client, fence, error) && read_secret(cache, client, &key, error))))
        return false;
    g_autofree char *subject = resource_subject(KIND_SECRET, client->policy.own_namespace, RECORD_KEY_SECRET);
    if (key)
        record_sign(write->body, key);
    else
        log_line(LOG_WARN, subject, "RecordUnsigned",
                 "It cannot be made or read, or has no key, so only `reclaim` will act on the record %s", write->name);
    return true;
}
