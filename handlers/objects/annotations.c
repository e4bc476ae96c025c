#include "handlers/objects/annotations.h"

#include "handlers/objects/snapshot.h"

#include <string.h>

/* A valid key needs no escape, and the API server refuses an invalid one after we have seen it. */
static bool has_prefix(Json key, const char *prefix) {
    return key.length >= strlen(prefix) + 2 && memcmp(key.start + 1, prefix, strlen(prefix)) == 0 &&
           !memchr(key.start, '\\', key.length);
}

static bool is_ours(Json key) { return has_prefix(key, KEEPER_PREFIX); }

static bool is_reconcile_request(Json key, Json value) {
    return json_is(key, ANNOTATION_OPERATION) && json_is(value, OPERATION_RECONCILE);
}

bool annotation_is_bookkeeping(Json key, G_GNUC_UNUSED Json value) {
    return is_ours(key) && !json_is(key, ANNOTATION_PAUSED) && !json_is(key, ANNOTATION_RELEASE) &&
           !json_is(key, ANNOTATION_PRESERVE_AFTERWARDS);
}

bool annotation_is_bookkeeping_field(Json field) {
    return has_prefix(field, "f:" KEEPER_PREFIX) && !json_is(field, "f:" ANNOTATION_PAUSED) &&
           !json_is(field, "f:" ANNOTATION_RELEASE) && !json_is(field, "f:" ANNOTATION_PRESERVE_AFTERWARDS);
}

bool annotation_is_transient(Json key, Json value) {
    return annotation_is_bookkeeping(key, value) || is_reconcile_request(key, value);
}

bool annotation_was_outside_digest(Json key, Json value) {
    return is_ours(key) || is_reconcile_request(key, value) || json_is(key, ANNOTATION_KUBECTL_LAST_APPLIED);
}

/* A copy of our annotations changes whenever they do, so it would set itself off. */
bool annotation_is_outside_digest(Json key, Json value) {
    return annotation_was_outside_digest(key, value) || json_mentions(value, ANNOTATION_DIGEST) ||
           json_mentions(value, ANNOTATION_GENERATION);
}

const char *const KNOWN_ANNOTATIONS[] = {ANNOTATION_PAUSED,
                                         ANNOTATION_RELEASE,
                                         ANNOTATION_PRESERVE_AFTERWARDS,
                                         ANNOTATION_GENERATION,
                                         ANNOTATION_DIGEST,
                                         ANNOTATION_RECONCILED_AT,
                                         ANNOTATION_LAST_EDIT,
                                         ANNOTATION_STREAK,
                                         ANNOTATION_CLASS_DIGEST,
                                         ANNOTATION_CLASS_GENERATION,
                                         ANNOTATION_CLASS_FINGERPRINT,
                                         ANNOTATION_EARLIER_FINGERPRINT,
                                         ANNOTATION_EARLIER_SNAPSHOT_USED,
                                         ANNOTATION_CREATED_FINGERPRINT,
                                         ANNOTATION_CREATED_LOCATION,
                                         ANNOTATION_CLASS_CONTENT,
                                         ANNOTATION_CLASS_UID,
                                         ANNOTATION_ORIGINAL_CLASS,
                                         ANNOTATION_STAND_IN,
                                         ANNOTATION_ORPHAN_SINCE,
                                         ANNOTATION_DRAIN_SINCE,
                                         ANNOTATION_DRAIN_CHECKED_AT,
                                         ANNOTATION_DETACH_SINCE,
                                         ANNOTATION_ORIGINAL_DRAIN_TIMEOUT,
                                         ANNOTATION_DISOWNED_NODE,
                                         ANNOTATION_MISSING_SECRET,
                                         ANNOTATION_FINALIZER_REMOVED_BY,
                                         ANNOTATION_RELEASE_ASKED_BY,
                                         ANNOTATION_CORDONED_BY,
                                         NULL};

bool annotation_is_meant_for_us(Json key) {
    static const char name[] = "keeper";
    size_t head = MIN(key.length, strlen("\"" KEEPER_PREFIX) + 2);
    for (size_t at = strlen("\"mcm"); at + strlen(name) <= head; at++)
        if (g_ascii_strncasecmp(key.start + at, name, strlen(name)) == 0)
            return g_ascii_strncasecmp(key.start + 1, "mcm", 3) == 0;
    return false;
}

static bool is_one_of(Json value, const char *const *words) {
    g_autofree char *text = json_excerpt(value);
    g_autofree char *lower = g_ascii_strdown(text, -1);
    return g_strv_contains(words, lower);
}

bool annotation_spells_true(Json value) { return is_one_of(value, KEYS("true", "t", "1", "yes", "y", "on")); }

bool annotation_spells_false(Json value) { return is_one_of(value, KEYS("false", "f", "0", "no", "n", "off")); }

size_t annotations_foreign_size(Json annotations) {
    if (annotations.length + MAX_CARRIED_CONTENT <= ANNOTATIONS_ROOM)
        return annotations.length;
    size_t size = 0;
    JSON_EACH (annotation, annotations)
        if (!annotation_is_bookkeeping(annotation.key, annotation.value))
            size += json_decoded_length(annotation.key) + json_decoded_length(annotation.value);
    return size;
}
