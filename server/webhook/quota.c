#include "server/webhook/quota.h"

#include "handlers/base/containers.h"

typedef struct {
    char *namespace;
    int count;
} Count;

void *quota_take(Quota *quota, const char *namespace) {
    HOLD(&quota->lock);
    if (!quota->counts)
        quota->counts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    Count *count = g_hash_table_lookup(quota->counts, namespace);
    if (!count) {
        count = NEW(Count, g_strdup(namespace), 0);
        g_hash_table_insert(quota->counts, count->namespace, count);
    }
    if (count->count == MAX_SHOOT_REVIEWS)
        return NULL;
    count->count++;
    return count;
}

void quota_return(Quota *quota, void *slot) {
    Count *count = slot;
    HOLD(&quota->lock);
    if (--count->count == 0)
        g_hash_table_remove(quota->counts, count->namespace);
}

void quota_clear(Quota *quota) { g_clear_pointer(&quota->counts, g_hash_table_unref); }
