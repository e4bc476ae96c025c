#include "server/shoots/readings.h"

void reading_clear(Reading *reading) {
    g_clear_pointer(&reading->views, g_ptr_array_unref);
    g_clear_pointer(&reading->cached, object_unref);
}

static void reading_free(void *reading) {
    reading_clear(reading);
    g_free(reading);
}

static Reading copy_of(const Reading *reading) {
    return (Reading){reading->asked_at, g_ptr_array_ref(reading->views), object_ref(reading->cached)};
}

static const char *or_empty(const char *text) { return text ? text : ""; }

static char *key_of(const Query *query) {
    return g_strjoin("\n", integer_format(query->kind).text, or_empty(query->namespace), or_empty(query->name),
                     or_empty(query->labels), or_empty(query->fields), query->parse ? "in full" : "", NULL);
}

static gboolean is_older(G_GNUC_UNUSED void *key, void *reading, void *time) {
    return ((Reading *)reading)->asked_at < *(gint64 *)time;
}

void readings_put(Readings *readings, const Query *query, const Reading *reading) {
    g_autofree char *key = key_of(query);
    HOLD(&readings->lock);
    if (!readings->entries)
        readings->entries = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, reading_free);
    /* Later than they lapse, because a decision that waits for a slow request still needs what it has read before. */
    gint64 outdated = reading->asked_at - 3 * READINGS_KEPT;
    if (readings->pruned_at < reading->asked_at - READINGS_KEPT) {
        g_hash_table_foreach_remove(readings->entries, is_older, &outdated);
        readings->pruned_at = reading->asked_at;
    }
    const Reading *known = g_hash_table_lookup(readings->entries, key);
    if (known && known->asked_at > reading->asked_at)
        return;
    Reading copy = copy_of(reading);
    g_hash_table_replace(readings->entries, g_steal_pointer(&key), g_memdup2(&copy, sizeof copy));
}

bool readings_get(Readings *readings, const Query *query, gint64 not_before, Reading *reading) {
    g_autofree char *key = key_of(query);
    HOLD(&readings->lock);
    const Reading *known = readings->entries ? g_hash_table_lookup(readings->entries, key) : NULL;
    if (!known || known->asked_at < not_before)
        return false;
    *reading = copy_of(known);
    return true;
}

bool reading_resolve(const Reading *reading, const Object *cached, const Object **view) {
    const Object *read = reading->views->len ? reading->views->pdata[0] : NULL;
    *view = read;
    if (cached == reading->cached)
        return true;
    if (cached && read) {
        *view = object_is_newer(cached, read) ? cached : read;
        return true;
    }
    if (!cached)
        return !read;
    /* The cache is still working through the life of an object that is known to be over. */
    return reading->cached && g_str_equal(cached->uid, reading->cached->uid);
}

void readings_clear(Readings *readings) {
    HOLD(&readings->lock);
    g_clear_pointer(&readings->entries, g_hash_table_unref);
}
