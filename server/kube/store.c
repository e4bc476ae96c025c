#include "server/kube/store.h"

#include "server/base/sync.h"

#include <string.h>

/* Views in the order (namespace, field, name), so that equal fields are neighbours. An array takes a sixth of a tree's
 * memory. A change that leaves the field as it was moves nothing, and any other a few microseconds' worth. */
typedef struct {
    size_t offset;
    GPtrArray *views;
} Index;

struct Store {
    StoreListener *listener;
    void *data;
    atomic_bool filled;
    bool is_replacing; /* for the thread that writes */
    Lock lock;         /* guards the indexes' views; the first is by name, and owns the references */
    Index indexes[1 + STORE_MAX_INDEXES];
    size_t index_count;
};

typedef struct {
    const char *namespace, *value, *name;
} Key;

static Key key_of(const Index *index, const Object *view) {
    return (Key){view->namespace, G_STRUCT_MEMBER(const char *, view, (glong)index->offset), view->name};
}

static int compare(Key a, Key b) {
    int order = strcmp(a.namespace, b.namespace);
    order = order ? order : strcmp(a.value, b.value);
    return order ? order : strcmp(a.name, b.name);
}

static int in_order_of(const void *left, const void *right, void *index) {
    return compare(key_of(index, *(const Object *const *)left), key_of(index, *(const Object *const *)right));
}

/* The place of the first view that does not come before `key`. */
static guint place_of(const Index *index, Key key) {
    guint low = 0, high = index->views->len;
    while (low < high) {
        guint middle = low + (high - low) / 2;
        if (compare(key_of(index, index->views->pdata[middle]), key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static Object *look_up(const Index *by_name, const char *namespace, const char *name) {
    Key key = {namespace, name, name};
    guint place = place_of(by_name, key);
    Object *view = place < by_name->views->len ? by_name->views->pdata[place] : NULL;
    return view && compare(key_of(by_name, view), key) == 0 ? view : NULL;
}

static bool is_indexed(const Index *index, const Object *view) {
    return view && (index->offset == INDEX_BY(Object, name) || *key_of(index, view).value);
}

Store *store_new(const size_t indexes[STORE_MAX_INDEXES], StoreListener *listener, void *data) {
    Store *store = NEW(Store, .listener = listener, .data = data);
    store->indexes[store->index_count++] = (Index){INDEX_BY(Object, name), g_ptr_array_new()};
    for (size_t i = 0; i < STORE_MAX_INDEXES && indexes[i]; i++)
        store->indexes[store->index_count++] = (Index){indexes[i], g_ptr_array_new()};
    return store;
}

/* Frees the arrays, and the references of the first. */
static void release(Index *indexes, size_t count) {
    g_ptr_array_set_free_func(indexes[0].views, object_unref);
    for (size_t i = 0; i < count; i++)
        g_ptr_array_unref(indexes[i].views);
}

void store_free(Store *store) {
    release(store->indexes, store->index_count);
    g_free(store);
}

static void swap_in_index(Index *index, const Object *old, const Object *now) {
    bool had_it = is_indexed(index, old), has_it = is_indexed(index, now);
    if (had_it && has_it && compare(key_of(index, old), key_of(index, now)) == 0) {
        index->views->pdata[place_of(index, key_of(index, old))] = (Object *)now;
        return;
    }
    if (had_it)
        g_ptr_array_remove_index(index->views, place_of(index, key_of(index, old)));
    if (has_it)
        g_ptr_array_insert(index->views, (int)place_of(index, key_of(index, now)), (Object *)now);
}

/* Puts `now` in the place of whatever has the name of `named`, and returns that with the store's reference. */
static Object *swap(Store *store, const Object *named, const Object *now) {
    HOLD(&store->lock);
    Object *old = look_up(store->indexes, named->namespace, named->name);
    for (size_t i = 0; i < store->index_count; i++)
        swap_in_index(&store->indexes[i], old, now);
    object_ref(now);
    return old;
}

static void announce(Store *store, const Object *old, const Object *now) {
    if (store->listener && old != now)
        store->listener(store->data, old, now);
}

void store_put(Store *store, const void *view) {
    g_autoptr(Object) old = swap(store, view, view);
    announce(store, old, view);
}

void store_remove(Store *store, const void *view) {
    g_autoptr(Object) old = swap(store, view, NULL);
    announce(store, old, NULL);
}

static Index build_index(size_t offset, GPtrArray *views) {
    Index index = {offset, g_ptr_array_sized_new(views->len)};
    EACH (Object, view, views)
        if (is_indexed(&index, view))
            g_ptr_array_add(index.views, view);
    g_ptr_array_sort_with_data(index.views, in_order_of, &index);
    return index;
}

/* The sort is stable, so of namesakes the last stays. */
static Index build_index_by_name(GPtrArray *views) {
    Index index = build_index(INDEX_BY(Object, name), views);
    void **all = index.views->pdata;
    guint kept = 0;
    for (guint i = 0; i < index.views->len; i++)
        if (i + 1 == index.views->len || in_order_of(&all[i], &all[i + 1], &index) != 0)
            all[kept++] = object_ref(all[i]);
    g_ptr_array_set_size(index.views, (int)kept);
    return index;
}

static void exchange(Store *store, Index *indexes, bool is_filled) {
    HOLD(&store->lock);
    for (size_t i = 0; i < store->index_count; i++) {
        GPtrArray *old = store->indexes[i].views;
        store->indexes[i].views = indexes[i].views;
        indexes[i].views = old;
    }
    store->filled = is_filled;
}

/* Gives the store that content, and `indexes` the old. */
static void refill(Store *store, GPtrArray *views, bool is_filled, Index indexes[1 + STORE_MAX_INDEXES]) {
    indexes[0] = build_index_by_name(views);
    for (size_t i = 1; i < store->index_count; i++)
        indexes[i] = build_index(store->indexes[i].offset, indexes[0].views);
    exchange(store, indexes, is_filled);
}

/* Only this thread writes, so it reads without the lock. */
void store_replace(Store *store, GPtrArray *views) {
    Index old[1 + STORE_MAX_INDEXES] = {0};
    refill(store, views, true, old);
    const Index *now = store->indexes;
    store->is_replacing = true;
    EACH (const Object, view, now->views)
        announce(store, look_up(old, view->namespace, view->name), view);
    EACH (const Object, view, old->views)
        if (!look_up(now, view->namespace, view->name))
            announce(store, view, NULL);
    store->is_replacing = false;
    release(old, store->index_count);
}

bool store_is_replacing(const Store *store) { return store->is_replacing; }

void store_empty(Store *store) {
    g_autoptr(GPtrArray) none = g_ptr_array_new();
    Index old[1 + STORE_MAX_INDEXES] = {0};
    refill(store, none, false, old);
    release(old, store->index_count);
}

bool store_is_filled(Store *store) { return store && store->filled; }

void *store_get(Store *store, const char *namespace, const char *name) {
    if (!store)
        return NULL;
    HOLD(&store->lock);
    return object_ref(look_up(store->indexes, namespace, name));
}

static size_t scan(Store *store, size_t offset, const char *namespace, const char *value, bool is_prefix, size_t limit,
                   GPtrArray *found) {
    if (!store)
        return 0;
    size_t length = strlen(value) + !is_prefix, count = 0;
    HOLD(&store->lock);
    const Index *index = store->indexes;
    while (index->offset != offset)
        index++;
    for (guint i = place_of(index, (Key){namespace, value, ""}); i < index->views->len && count < limit; i++, count++) {
        Key key = key_of(index, index->views->pdata[i]);
        if (!g_str_equal(key.namespace, namespace) || strncmp(key.value, value, length) != 0)
            break;
        if (found)
            g_ptr_array_add(found, object_ref(index->views->pdata[i]));
    }
    return count;
}

GPtrArray *store_find(Store *store, size_t index, const char *namespace, const char *value) {
    GPtrArray *found = views_new();
    scan(store, index, namespace, value, false, G_MAXSIZE, found);
    return found;
}

GPtrArray *store_find_prefix(Store *store, size_t index, const char *namespace, const char *prefix) {
    GPtrArray *found = views_new();
    scan(store, index, namespace, prefix, true, G_MAXSIZE, found);
    return found;
}

size_t store_count(Store *store, size_t index, const char *namespace, const char *value, size_t limit) {
    return scan(store, index, namespace, value, false, limit, NULL);
}

guint store_size(Store *store) {
    HOLD(&store->lock);
    return store->indexes[0].views->len;
}

GPtrArray *store_all(Store *store) {
    if (!store)
        return views_new();
    HOLD(&store->lock);
    const GPtrArray *views = store->indexes[0].views;
    GPtrArray *all = g_ptr_array_new_full(views->len, object_unref);
    EACH (const Object, view, views)
        g_ptr_array_add(all, object_ref(view));
    return all;
}

GPtrArray *store_in(Store *store, const char *namespace) {
    return *namespace ? store_find_prefix(store, INDEX_BY(Object, name), namespace, "") : store_all(store);
}
