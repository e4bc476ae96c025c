#include "handlers/objects/stamp.h"

#include <openssl/sha.h>
#include <string.h>

#define MAX_STAMP (G_MAXINT64 / 2) /* leaves room to count on */

Hash hash_of(const char *text, size_t length) {
    guchar sum[SHA256_DIGEST_LENGTH];
    Hash hash;
    if (!SHA256((const guchar *)text, length, sum))
        g_error("OpenSSL cannot compute SHA-256");
    for (size_t i = 0; i < sizeof sum; i++)
        g_snprintf(hash.hex + 2 * i, 3, "%02x", sum[i]);
    return hash;
}

gint64 stamp_from_json(Json annotation) {
    if (json_type(annotation) != JSON_STRING)
        return 0;
    gint64 stamp = json_integer((Json){annotation.start + 1, annotation.length - 2, NULL});
    return stamp > 0 && stamp < MAX_STAMP ? stamp : 0;
}

gint64 stamp_next(gint64 stamp) { return MAX(stamp, 1) + 1; }

ShortText stamp_format(gint64 stamp) {
    ShortText out;
    g_snprintf(out.text, sizeof out.text, "%" G_GINT64_FORMAT, stamp);
    return out;
}

ShortText stamp_wake_value(const char *author, gint64 metadata_generation, const char *current) {
    ShortText value;
    g_snprintf(value.text, sizeof value.text, "%s-%" G_GINT64_FORMAT, author, metadata_generation);
    if (g_str_equal(value.text, current)) /* a migrated Machine counts from 1 again */
        g_strlcat(value.text, "+", sizeof value.text);
    return value;
}

ShortText stamp_stand_in_name(const char *fingerprint) {
    ShortText name;
    g_snprintf(name.text, sizeof name.text, "mcm-keeper-stand-in-%.16s", fingerprint);
    return name;
}

/* A valid key needs no escape, and the API server refuses an invalid one after we have seen it. */
static bool is_ours(Json key) {
    size_t prefix = strlen(KEEPER_PREFIX);
    return key.length >= prefix + 2 && memcmp(key.start + 1, KEEPER_PREFIX, prefix) == 0 &&
           !memchr(key.start, '\\', key.length);
}

static bool is_reconcile_request(Json key, Json value) {
    return json_is(key, ANNOTATION_OPERATION) && json_is(value, OPERATION_RECONCILE);
}

bool annotation_is_bookkeeping(Json key, G_GNUC_UNUSED Json value) {
    return is_ours(key) && !json_is(key, ANNOTATION_PAUSED) && !json_is(key, ANNOTATION_RELEASE);
}

bool annotation_is_transient(Json key, Json value) {
    return annotation_is_bookkeeping(key, value) || is_reconcile_request(key, value);
}

bool annotation_is_outside_digest(Json key, Json value) {
    return is_ours(key) || is_reconcile_request(key, value) || json_is(key, ANNOTATION_KUBECTL_LAST_APPLIED);
}
