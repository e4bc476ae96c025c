#include "handlers/journal/merge.h"

/* What was noted first stands, since it is from before MCM overwrote it. */
static void add_members(cJSON *object, const JournalEntry *entry, bool is_later) {
    JSON_EACH (member, json_trusted(entry->line)) {
        g_autofree char *key = json_string(member.key);
        if (!cJSON_GetObjectItemCaseSensitive(object, key))
            json_set(object, json_new_raw(member.value), key);
        else if (is_later && g_strv_contains(KEYS("time", "deletionError"), key))
            cJSON_ReplaceItemInObjectCaseSensitive(object, key, json_new_raw(member.value));
    }
}

/* NULL when the two are too long together. */
static JournalEntry *join(const JournalEntry *first, const JournalEntry *second) {
    g_autoptr(cJSON) object = cJSON_CreateObject();
    add_members(object, first, false);
    add_members(object, second, second->time >= first->time);
    return journal_entry_new(object);
}

static const char *key_of(const JournalEntry *entry) { return entry->uid ? entry->uid : entry->line; }

static bool has_gone(const JournalEntry *entry) { return json_get(json_trusted(entry->line), "gone").start; }

static int by_time(const void *a, const void *b) {
    const JournalEntry *left = *(const JournalEntry *const *)a, *right = *(const JournalEntry *const *)b;
    return (left->time > right->time) - (left->time < right->time);
}

void journal_merge(GPtrArray *entries, GPtrArray *more) {
    g_autoptr(GHashTable) known = g_hash_table_new(g_str_hash, g_str_equal);
    EACH (JournalEntry, entry, entries)
        g_hash_table_insert(known, (char *)key_of(entry), entry);
    EACH (const JournalEntry, next, more) {
        JournalEntry *entry = g_hash_table_lookup(known, key_of(next));
        if (!entry) {
            entry = NEW(JournalEntry, g_strdup(next->line), g_strdup(next->uid), next->time, next->is_failure);
            g_ptr_array_add(entries, entry);
            g_hash_table_insert(known, (char *)key_of(entry), entry);
            continue;
        }
        JournalEntry *joined = entry->uid && !has_gone(entry) ? join(entry, next) : NULL;
        if (!joined)
            continue;
        g_free(entry->line);
        *entry = (JournalEntry){g_steal_pointer(&joined->line), entry->uid, joined->time, joined->is_failure};
        journal_entry_free(joined);
    }
    g_ptr_array_sort(entries, by_time); /* stable */
}

size_t journal_trim(GPtrArray *entries, gint64 oldest, size_t limit) {
    g_autofree bool *stays = g_new0(bool, entries->len);
    size_t size = 0;
    bool is_full = false;
    for (int failures = 1; failures >= 0; failures--)
        for (guint i = entries->len; i-- > 0 && !is_full;) {
            const JournalEntry *entry = entries->pdata[i];
            if (entry->is_failure != failures || entry->time < oldest)
                continue;
            is_full = size + journal_entry_size(entry) > limit;
            stays[i] = !is_full;
            size += is_full ? 0 : journal_entry_size(entry);
        }
    for (guint i = entries->len; i-- > 0;)
        if (!stays[i])
            g_ptr_array_remove_index(entries, i);
    return size;
}
