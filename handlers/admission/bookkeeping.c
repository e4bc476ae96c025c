#include "handlers/admission/bookkeeping.h"

#include "handlers/objects/annotations.h"

void bookkeeping_set(Bookkeeping *bookkeeping, const char *key, const char *value) {
    g_assert(bookkeeping->count < G_N_ELEMENTS(bookkeeping->changes));
    bookkeeping->changes[bookkeeping->count++] = (struct AnnotationChange){key, value};
}

/* Bookkeeping that this write leaves as it was. */
static bool is_carried_over(const Bookkeeping *bookkeeping, const JsonCursor *annotation) {
    if (!annotation_is_bookkeeping(annotation->key, annotation->value))
        return false;
    for (size_t i = 0; i < bookkeeping->count; i++)
        if (json_is(annotation->key, bookkeeping->changes[i].key))
            return false;
    return true;
}

static bool is_not_bookkeeping(Json key, Json value) { return !annotation_is_bookkeeping(key, value); }

/* Adds one annotation: to the patch, or to `fresh` when the object has no annotations map. */
static void add(Verdict *verdict, cJSON *fresh, const char *key, cJSON *value) {
    if (fresh)
        cJSON_AddItemToObject(fresh, key, value);
    else
        verdict_add(verdict, KEYS("metadata", "annotations", key), value);
}

static int compare_keys(const void *a, const void *b, G_GNUC_UNUSED void *data) { return g_strcmp0(a, b); }

static void carry_over(const Bookkeeping *bookkeeping, Json sent, Json old, Verdict *verdict, cJSON *fresh) {
    /* A tree, because a sender who chooses the keys can make a hash table slow. */
    g_autoptr(GTree) unclaimed = g_tree_new_full(compare_keys, NULL, g_free, g_free);
    JSON_EACH (annotation, sent)
        if (is_carried_over(bookkeeping, &annotation))
            g_tree_insert(unclaimed, json_string(annotation.key),
                          g_strndup(annotation.value.start, annotation.value.length));
    JSON_EACH (annotation, old) {
        if (!is_carried_over(bookkeeping, &annotation))
            continue;
        g_autofree char *key = json_string(annotation.key);
        const char *value = g_tree_lookup(unclaimed, key);
        if (!value || !json_same(json_trusted(value), annotation.value))
            add(verdict, fresh, key, json_new_raw(annotation.value));
        g_tree_remove(unclaimed, key);
    }
    for (GTreeNode *forged = g_tree_node_first(unclaimed); forged; forged = g_tree_node_next(forged))
        verdict_remove(verdict, KEYS("metadata", "annotations", g_tree_node_key(forged)));
}

void bookkeeping_patch(const Bookkeeping *bookkeeping, const Review *review, Verdict *verdict) {
    Json sent = review->object.metadata.annotations, old = review->old.metadata.annotations;
    g_autoptr(cJSON) fresh = json_type(sent) == JSON_OBJECT ? NULL : cJSON_CreateObject();
    if (!json_same_members(sent, old, is_not_bookkeeping))
        carry_over(bookkeeping, sent, old, verdict, fresh);
    for (size_t i = 0; i < bookkeeping->count; i++) {
        const struct AnnotationChange *change = &bookkeeping->changes[i];
        Json value = json_get(sent, change->key);
        if (change->value && !json_is(value, change->value))
            add(verdict, fresh, change->key, cJSON_CreateString(change->value));
        else if (!change->value && value.start)
            verdict_remove(verdict, KEYS("metadata", "annotations", change->key));
    }
    if (fresh && fresh->child)
        verdict_add(verdict, KEYS("metadata", "annotations"), g_steal_pointer(&fresh));
}

static bool is_dropped_from_live_object(Json key, Json value) {
    return annotation_is_transient(key, value) || json_is(key, ANNOTATION_RELEASE);
}

void bookkeeping_keep_version(const Review *review, Verdict *verdict) {
    const Metadata *sent = &review->object.metadata, *old = &review->old.metadata;
    bool deleting = json_type(old->deleted) == JSON_STRING;
    if (!verdict->patch || json_same(sent->managed_fields, old->managed_fields) ||
        !json_same_members(sent->annotations, old->annotations,
                           deleting ? annotation_is_transient : is_dropped_from_live_object) ||
        !json_same_members(sent->labels, old->labels, NULL) ||
        !json_same_members(sent->finalizers, old->finalizers, NULL) ||
        !json_same_members(sent->owners, old->owners, NULL))
        return;
    if (old->managed_fields.start)
        verdict_add(verdict, KEYS("metadata", "managedFields"), json_new_raw(old->managed_fields));
    else
        verdict_remove(verdict, KEYS("metadata", "managedFields"));
}
