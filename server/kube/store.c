#include "server/kube/store.h"

#include "server/sync.h"

#include <malloc.h>
#include <string.h>

#define TREE_NODE_COST 48

/* A tree of views in the order (namespace, field, name), so that equal fields are neighbours. */
typedef struct {
    size_t offset;
    GTree *tree;
    Object probe; /* stands for the first view with `probe_value` */
    const char *probe_value;
} Index;

struct Store {
    StoreListener *listener;
    void *data;
    atomic_bool filled;
    atomic_size_t cost;
    Lock lock; /* guards the indexes; the first is by name, and owns the references */
    Index indexes[1 + STORE_MAX_INDEXES];
    size_t index_count;
};

typedef struct {
    Object *old, *now; /* references */
} Change;

static const char *value_of(const Index *index, const Object *view) {
    return view == &index->probe ? index->probe_value : G_STRUCT_MEMBER(const char *, view, (glong)index->offset);
}

static int compare(const void *left, const void *right, void *index) {
    const Object *a = left, *b = right;
    int order = strcmp(a->namespace, b->namespace);
    order = order ? order : strcmp(value_of(index, a), value_of(index, b));
    return order ? order : strcmp(a->name, b->name);
}

static void add_index(Store *store, size_t offset) {
    Index *index = &store->indexes[store->index_count++];
    *index = (Index){.offset = offset, .tree = g_tree_new_with_data(compare, index), .probe.name = ""};
}

Store *store_new(const size_t indexes[STORE_MAX_INDEXES], StoreListener *listener, void *data) {
    Store *store = g_new0(Store, 1);
    store->listener = listener;
    store->data = data;
    add_index(store, INDEX_BY(Object, name));
    for (size_t i = 0; i < STORE_MAX_INDEXES && indexes[i]; i++)
        add_index(store, indexes[i]);
    return store;
}

void store_free(Store *store) {
    for (GTreeNode *node = g_tree_node_first(store->indexes[0].tree); node; node = g_tree_node_next(node))
        object_unref(g_tree_node_value(node));
    for (size_t i = 0; i < store->index_count; i++)
        g_tree_destroy(store->indexes[i].tree);
    g_free(store);
}

size_t store_cost_of(const void *view) {
    return view ? malloc_usable_size((void *)view) + (size_t)(1 + STORE_MAX_INDEXES) * TREE_NODE_COST : 0;
}

size_t store_cost(Store *store) { return store->cost; }

/* Puts `now` in the place of whatever has the name of `key`. */
static Change swap(Store *store, const Object *key, const Object *now) {
    Object *old = g_tree_lookup(store->indexes[0].tree, key);
    if (old == now)
        return (Change){0};
    store->cost += store_cost_of(now) - store_cost_of(old);
    for (size_t i = 0; i < store->index_count; i++) {
        Index *index = &store->indexes[i];
        if (old)
            g_tree_remove(index->tree, old);
        if (now && (i == 0 || *value_of(index, now)))
            g_tree_insert(index->tree, (Object *)now, (Object *)now);
    }
    return (Change){old, object_ref(object_ref(now))}; /* one for the store, one for the change */
}

static void announce(Store *store, Change change) {
    if (store->listener && (change.old || change.now))
        store->listener(store->data, change.old, change.now);
    object_unref(change.old);
    object_unref(change.now);
}

static Change swap_locked(Store *store, const Object *key, const Object *now) {
    HOLD(&store->lock);
    return swap(store, key, now);
}

void store_put(Store *store, const void *view) { announce(store, swap_locked(store, view, view)); }

void store_remove(Store *store, const void *view) { announce(store, swap_locked(store, view, NULL)); }

static void swap_all(Store *store, GPtrArray *views, GArray *changes) {
    g_autoptr(GHashTable) listed = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) vanished = g_ptr_array_new();
    HOLD(&store->lock);
    for (guint i = 0; i < views->len; i++) {
        Change change = swap(store, views->pdata[i], views->pdata[i]);
        g_hash_table_add(listed, views->pdata[i]);
        if (change.now)
            g_array_append_val(changes, change);
    }
    for (GTreeNode *node = g_tree_node_first(store->indexes[0].tree); node; node = g_tree_node_next(node))
        if (!g_hash_table_contains(listed, g_tree_node_value(node)))
            g_ptr_array_add(vanished, g_tree_node_value(node));
    for (guint i = 0; i < vanished->len; i++) {
        Change change = swap(store, vanished->pdata[i], NULL);
        g_array_append_val(changes, change);
    }
    store->filled = true;
}

void store_replace(Store *store, GPtrArray *views) {
    g_autoptr(GArray) changes = g_array_new(FALSE, FALSE, sizeof(Change));
    swap_all(store, views, changes);
    for (guint i = 0; i < changes->len; i++)
        announce(store, g_array_index(changes, Change, i));
}

void store_empty(Store *store) {
    HOLD(&store->lock);
    store->filled = false;
    for (GTreeNode *first; (first = g_tree_node_first(store->indexes[0].tree));)
        object_unref(swap(store, g_tree_node_value(first), NULL).old);
}

bool store_is_filled(Store *store) { return store && store->filled; }

void *store_get(Store *store, const char *namespace, const char *name) {
    HOLD(&store->lock);
    return object_ref(g_tree_lookup(store->indexes[0].tree, &(Object){.namespace = namespace, .name = name}));
}

static size_t scan(Store *store, size_t offset, const char *namespace, const char *value, size_t limit,
                   GPtrArray *found) {
    HOLD(&store->lock);
    Index *index = store->indexes;
    while (index->offset != offset)
        index++;
    index->probe.namespace = namespace;
    index->probe_value = value;
    size_t count = 0;
    for (GTreeNode *node = g_tree_lower_bound(index->tree, &index->probe); node && count < limit;
         node = g_tree_node_next(node), count++) {
        const Object *view = g_tree_node_value(node);
        if (!g_str_equal(view->namespace, namespace) || !g_str_equal(value_of(index, view), value))
            break;
        if (found)
            g_ptr_array_add(found, object_ref(view));
    }
    return count;
}

GPtrArray *store_find(Store *store, size_t index, const char *namespace, const char *value) {
    GPtrArray *found = g_ptr_array_new_with_free_func(object_unref);
    scan(store, index, namespace, value, G_MAXSIZE, found);
    return found;
}

size_t store_count(Store *store, size_t index, const char *namespace, const char *value, size_t limit) {
    return scan(store, index, namespace, value, limit, NULL);
}

GPtrArray *store_all(Store *store) {
    GPtrArray *all = g_ptr_array_new_with_free_func(object_unref);
    HOLD(&store->lock);
    for (GTreeNode *node = g_tree_node_first(store->indexes[0].tree); node; node = g_tree_node_next(node))
        g_ptr_array_add(all, object_ref(g_tree_node_value(node)));
    return all;
}

GPtrArray *store_in(Store *store, const char *namespace) {
    GPtrArray *found = g_ptr_array_new_with_free_func(object_unref);
    HOLD(&store->lock);
    GTreeNode *node = g_tree_lower_bound(store->indexes[0].tree, &(Object){.namespace = namespace, .name = ""});
    for (; node && g_str_equal(((const Object *)g_tree_node_value(node))->namespace, namespace);
         node = g_tree_node_next(node))
        g_ptr_array_add(found, object_ref(g_tree_node_value(node)));
    return found;
}
