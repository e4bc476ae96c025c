#include "server/shoots/live_read_cache.h"

void live_read_clear(LiveRead *read) {
    g_clear_pointer(&read->views, g_ptr_array_unref);
    g_clear_pointer(&read->cached, object_unref);
}

static void live_read_free(void *read) {
    live_read_clear(read);
    g_free(read);
}

static LiveRead copy_of(const LiveRead *read) {
    return (LiveRead){read->asked_at, g_ptr_array_ref(read->views), object_ref(read->cached)};
}

static const char *or_empty(const char *text) { return text ? text : ""; }

char *live_read_key(const Query *query) {
    return g_strjoin("\n", integer_format(query->kind).text, or_empty(query->namespace), or_empty(query->name),
                     or_empty(query->labels), or_empty(query->fields), query->parse ? "in full" : "", NULL);
}

static gboolean is_older(G_GNUC_UNUSED void *key, void *read, void *time) {
    return ((LiveRead *)read)->asked_at < *(gint64 *)time;
}

static gboolean is_charged(G_GNUC_UNUSED void *key, void *data, G_GNUC_UNUSED void *unused) {
    const LiveRead *read = data;
    const Object *view = read->views->len ? read->views->pdata[0] : read->cached;
    return view && view->account;
}

/* Later than they lapse, because a decision that waits for a slow request still needs what it has read before. */
static void drop_outdated(LiveReadCache *live_reads, gint64 now) {
    if (live_reads->pruned_at >= now - LIVE_READS_KEPT)
        return;
    g_hash_table_foreach_remove(live_reads->entries, is_older, &(gint64){now - 3 * LIVE_READS_KEPT});
    live_reads->pruned_at = now;
}

void live_read_cache_prune(LiveReadCache *live_reads, gint64 now, bool is_over_budget) {
    HOLD(&live_reads->lock);
    if (live_reads->entries)
        drop_outdated(live_reads, now);
    if (live_reads->entries && is_over_budget)
        g_hash_table_foreach_remove(live_reads->entries, is_charged, NULL);
}

void live_read_cache_put(LiveReadCache *live_reads, const Query *query, const LiveRead *read) {
    g_autofree char *key = live_read_key(query);
    HOLD(&live_reads->lock);
    if (!live_reads->entries)
        live_reads->entries = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, live_read_free);
    drop_outdated(live_reads, read->asked_at);
    const LiveRead *known = g_hash_table_lookup(live_reads->entries, key);
    if (known && known->asked_at > read->asked_at)
        return;
    LiveRead copy = copy_of(read);
    g_hash_table_replace(live_reads->entries, g_steal_pointer(&key), g_memdup2(&copy, sizeof copy));
}

bool live_read_cache_get(LiveReadCache *live_reads, const Query *query, gint64 not_before, LiveRead *read) {
    g_autofree char *key = live_read_key(query);
    HOLD(&live_reads->lock);
    const LiveRead *known = live_reads->entries ? g_hash_table_lookup(live_reads->entries, key) : NULL;
    if (!known || known->asked_at < not_before)
        return false;
    *read = copy_of(known);
    return true;
}

bool live_read_resolve(const LiveRead *read, const Object *cached, const Object **view) {
    const Object *live = read->views->len ? read->views->pdata[0] : NULL;
    *view = live;
    if (cached == read->cached)
        return true;
    if (cached && live) {
        *view = object_is_newer(cached, live) ? cached : live;
        return true;
    }
    if (!cached)
        return !live;
    /* The cache is still working through the life of an object that is known to be over. */
    return read->cached && g_str_equal(cached->uid, read->cached->uid);
}

void live_read_cache_clear(LiveReadCache *live_reads) {
    HOLD(&live_reads->lock);
    g_clear_pointer(&live_reads->entries, g_hash_table_unref);
}
