#include "handlers/objects/machine.h"
#include "server/kube/store.h"
#include "tests/unit/unit.h"

#define BY_CLASS INDEX_BY(Machine, class_name)

static Machine *machine(const char *namespace, const char *name, const char *class) {
    return unit_view(machine_parse, KIND_MACHINE,
                     "{'metadata':{'namespace':'%s','name':'%s'},'spec':{'class':{'name':'%s'}}}", namespace, name,
                     class);
}

static void note(void *log, const void *old, const void *now) {
    const Object *either = now ? now : old;
    g_string_append_printf(log, "%c%s ", !old ? '+' : !now ? '-' : '~', either ? either->name : "?");
}

static void put(Store *store, Machine *view) {
    store_put(store, view);
    object_unref(view);
}

TEST(index_follows_changes_and_keeps_namespaces_apart) {
    Store *store = store_new((const size_t[STORE_MAX_INDEXES]){BY_CLASS}, NULL, NULL);
    put(store, machine("x", "a", "small"));
    put(store, machine("x", "b", "small"));
    put(store, machine("x", "c", "smaller"));
    put(store, machine("y", "a", "small"));
    CU_ASSERT_EQUAL(store_count(store, BY_CLASS, "x", "small", G_MAXSIZE), 2);
    put(store, machine("x", "a", "large"));
    g_autoptr(GPtrArray) found = store_find(store, BY_CLASS, "x", "small");
    store_free(store);
    CU_ASSERT_EQUAL_FATAL(found->len, 1);
    CU_ASSERT_STRING_EQUAL(((const Object *)found->pdata[0])->name, "b");
}

TEST(new_list_announces_only_what_differs) {
    g_autoptr(GString) log = g_string_new(NULL);
    g_autoptr(GPtrArray) listed = g_ptr_array_new_with_free_func(object_unref);
    Store *store = store_new((const size_t[STORE_MAX_INDEXES]){BY_CLASS}, note, log);
    for (const char *const *name = KEYS("same", "changed", "vanished"); *name; name++)
        put(store, machine("x", *name, "small"));
    g_ptr_array_add(listed, store_get(store, "x", "same"));
    g_ptr_array_add(listed, machine("x", "changed", "large"));
    g_ptr_array_add(listed, machine("x", "new", "small"));
    CU_ASSERT_FALSE(store_is_filled(store));
    g_string_truncate(log, 0);
    store_replace(store, listed);
    CU_ASSERT(store_is_filled(store));
    CU_ASSERT_STRING_EQUAL(log->str, "~changed +new -vanished ");
    store_free(store);
}

TEST(prefix_finds_neighbours_in_one_namespace) {
    g_autoptr(Store) store = store_new((const size_t[STORE_MAX_INDEXES]){BY_CLASS}, NULL, NULL);
    put(store, machine("x", "a", "smaller"));
    put(store, machine("x", "b", "small"));
    put(store, machine("x", "c", "smal"));
    put(store, machine("x", "d", "tiny"));
    put(store, machine("xy", "e", "small"));
    g_autoptr(GPtrArray) found = store_find_prefix(store, BY_CLASS, "x", "small");
    CU_ASSERT_EQUAL_FATAL(found->len, 2);
    CU_ASSERT_STRING_EQUAL(((const Object *)found->pdata[0])->name, "b");
    CU_ASSERT_STRING_EQUAL(((const Object *)found->pdata[1])->name, "a");
}

TEST(last_of_namesakes_in_a_list_stays) {
    g_autoptr(Store) store = store_new((const size_t[STORE_MAX_INDEXES]){BY_CLASS}, NULL, NULL);
    g_autoptr(GPtrArray) listed = g_ptr_array_new_with_free_func(object_unref);
    g_ptr_array_add(listed, machine("x", "b", "small"));
    g_ptr_array_add(listed, machine("x", "a", ""));
    g_ptr_array_add(listed, machine("x", "b", "large"));
    store_replace(store, listed);
    CU_ASSERT_EQUAL(store_count(store, BY_CLASS, "x", "small", G_MAXSIZE), 0);
    CU_ASSERT_EQUAL(store_count(store, BY_CLASS, "x", "large", G_MAXSIZE), 1);
    store_remove(store, listed->pdata[0]);
    store_remove(store, listed->pdata[1]);
    CU_ASSERT_EQUAL(store_count(store, BY_CLASS, "x", "large", G_MAXSIZE), 0);
    CU_ASSERT_EQUAL(store_size(store), 0);
}
