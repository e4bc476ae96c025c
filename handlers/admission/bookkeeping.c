#include "handlers/admission/bookkeeping.h"

#include "handlers/objects/annotations.h"

static void put_change(Bookkeeping *bookkeeping, struct AnnotationChange change) {
    size_t i = 0;
    while (i < bookkeeping->count && !g_str_equal(bookkeeping->changes[i].key, change.key))
        i++;
    g_assert(i < G_N_ELEMENTS(bookkeeping->changes));
    bookkeeping->changes[i] = change;
    bookkeeping->count = MAX(bookkeeping->count, i + 1);
}

void bookkeeping_set(Bookkeeping *bookkeeping, const char *key, const char *value) {
    put_change(bookkeeping, (struct AnnotationChange){key, value, false});
}

void bookkeeping_accept(Bookkeeping *bookkeeping, const char *key) {
    put_change(bookkeeping, (struct AnnotationChange){key, NULL, true});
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

/* Adds one annotation, after the map itself if that is still `lacking`. */
static void add(Verdict *verdict, bool *lacking, const char *key, cJSON *value) {
    if (*lacking)
        verdict_add(verdict, KEYS("metadata", "annotations"), cJSON_CreateObject());
    *lacking = false;
    verdict_add(verdict, KEYS("metadata", "annotations", key), value);
}

/* What an annotation costs in carry_over: a node of the tree, and copies of its key and value. */
static bool can_afford(Verdict *verdict, const JsonCursor *annotation) {
    return verdict_spend(verdict, 128 + annotation->key.length + annotation->value.length);
}

static void carry_over(const Bookkeeping *bookkeeping, Json sent, Json old, Verdict *verdict, bool *lacking) {
    /* A tree, because a sender who chooses the keys can make a hash table slow. */
    g_autoptr(GTree) unclaimed = g_tree_new_full(text_compare, NULL, g_free, g_free);
    JSON_EACH (annotation, sent) {
        if (!is_carried_over(bookkeeping, &annotation))
            continue;
        if (!can_afford(verdict, &annotation))
            return;
        g_tree_insert(unclaimed, json_string(annotation.key),
                      g_strndup(annotation.value.start, annotation.value.length));
    }
    JSON_EACH (annotation, old) {
        if (!is_carried_over(bookkeeping, &annotation))
            continue;
        if (!can_afford(verdict, &annotation))
            return;
        g_autofree char *key = json_string(annotation.key);
        const char *value = g_tree_lookup(unclaimed, key);
        if (!value || !json_same(json_trusted(value), annotation.value))
            add(verdict, lacking, key, verdict_copy(verdict, annotation.value));
        g_tree_remove(unclaimed, key);
    }
    for (GTreeNode *forged = g_tree_node_first(unclaimed); forged; forged = g_tree_node_next(forged))
        verdict_remove(verdict, KEYS("metadata", "annotations", g_tree_node_key(forged)));
}

static void remove_all(const Review *review, Verdict *verdict) {
    JSON_EACH (annotation, review->object.metadata.annotations) {
        g_autofree char *key =
            annotation_is_bookkeeping(annotation.key, annotation.value) ? json_string(annotation.key) : NULL;
        if (key)
            verdict_remove(verdict, KEYS("metadata", "annotations", key));
    }
    if (!annotations_are_full(annotations_foreign_size(review->old.metadata.annotations)))
        verdict_warn(verdict,
                     "this object's annotations are nearly at their limit of 256 KiB, so mcm-keeper's are left out");
}

static bool is_bookkeeping(const char *key) {
    g_autofree char *quoted = g_strconcat("\"", key, "\"", NULL);
    return annotation_is_bookkeeping(json_trusted(quoted), JSON_NONE);
}

/* The API server checks the size of the annotations after our patch, and would refuse the whole write. */
void bookkeeping_patch(Bookkeeping *bookkeeping, const Review *review, Verdict *verdict) {
    Json sent = review->object.metadata.annotations, old = review->old.metadata.annotations;
    size_t foreign_size = annotations_foreign_size(sent);
    Json content = json_get(review->operation == OPERATION_CREATE ? sent : old, ANNOTATION_CLASS_CONTENT);
    bool lacking = json_type(sent) != JSON_OBJECT, is_full = annotations_are_full(foreign_size);
    if (content.start && annotations_are_full(foreign_size + json_decoded_length(content)))
        bookkeeping_set(bookkeeping, ANNOTATION_CLASS_CONTENT, NULL);
    if (is_full)
        remove_all(review, verdict);
    else if (!json_same_members(sent, old, is_not_bookkeeping))
        carry_over(bookkeeping, sent, old, verdict, &lacking);
    for (size_t i = 0; i < bookkeeping->count; i++) {
        const struct AnnotationChange *change = &bookkeeping->changes[i];
        if (is_full && is_bookkeeping(change->key))
            continue;
        Json value = json_get(sent, change->key);
        if (change->value && !json_is(value, change->value))
            add(verdict, &lacking, change->key, cJSON_CreateString(change->value));
        else if (!change->value && !change->stays_as_sent && value.start)
            verdict_remove(verdict, KEYS("metadata", "annotations", change->key));
    }
}

static bool is_dropped_from_live_object(Json key, Json value) {
    return annotation_is_transient(key, value) || json_is(key, ANNOTATION_RELEASE);
}

Json bookkeeping_keep_version(const Review *review, Verdict *verdict) {
    const Metadata *sent = &review->object.metadata, *old = &review->old.metadata;
    bool deleting = json_type(old->deleted) == JSON_STRING;
    if (!verdict->patch || json_same(sent->managed_fields, old->managed_fields) ||
        !json_same_members(sent->annotations, old->annotations,
                           deleting ? annotation_is_transient : is_dropped_from_live_object) ||
        !json_same_members(sent->labels, old->labels, NULL) ||
        !json_same_members(sent->finalizers, old->finalizers, NULL) ||
        !json_same_members(sent->owners, old->owners, NULL))
        return sent->managed_fields;
    if (old->managed_fields.start)
        verdict_add(verdict, KEYS("metadata", "managedFields"), verdict_copy(verdict, old->managed_fields));
    else
        verdict_remove(verdict, KEYS("metadata", "managedFields"));
    return old->managed_fields;
}
