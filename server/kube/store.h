/* A thread-safe cache of views, ordered by namespace and name, with indexes on their string fields. */
#pragma once

#include "handlers/objects/object.h"

typedef struct Store Store;

/* An index is named by the offset of its `const char *` field in the view. */
#define INDEX_BY(type, field) offsetof(type, field)
#define STORE_MAX_INDEXES 4
#define INDEXES(...) ((const size_t[STORE_MAX_INDEXES]){__VA_ARGS__})
#define NO_INDEXES INDEXES(0)

/* Called after a change, without the store's lock. `old` or `now` is NULL for an arrival or a loss. */
typedef void StoreListener(void *data, const void *old, const void *now);

/* `indexes` ends at the first 0. */
Store *store_new(const size_t indexes[STORE_MAX_INDEXES], StoreListener *listener, void *data);
void store_free(Store *store);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Store, store_free)

/* For one thread at a time, and not for a listener. The store takes its own references. */
void store_put(Store *store, const void *view);
void store_remove(Store *store, const void *view);
void store_replace(Store *store, GPtrArray *views); /* readers see the old content or the new, never a mix */
void store_empty(Store *store);                     /* it is then not filled. The listener is not told */

/* For the listener: the change comes from a list, so the object may have had other states in between. */
bool store_is_replacing(const Store *store);

bool store_is_filled(Store *store); /* after the first store_replace; never for NULL */

/* These return references. A NULL store is empty. */
void *store_get(Store *store, const char *namespace, const char *name);
GPtrArray *store_find(Store *store, size_t index, const char *namespace, const char *value);
GPtrArray *store_find_prefix(Store *store, size_t index, const char *namespace, const char *prefix);
GPtrArray *store_all(Store *store);
GPtrArray *store_in(Store *store, const char *namespace); /* "" is all */

guint store_size(Store *store);

/* Stops counting at `limit`. */
size_t store_count(Store *store, size_t index, const char *namespace, const char *value, size_t limit);
