/* Short forms for making a struct on the heap, and for going through GLib's containers. */
#pragma once

#include <glib.h>

/* Takes the struct's initialisers. g_free frees it. */
#define NEW(Type, ...) ((Type *)g_memdup2(&(Type){__VA_ARGS__}, sizeof(Type)))

typedef struct {
    const GPtrArray *array;
    guint index;
} ArrayCursor;

static inline void *array_cursor_next(void *data) {
    ArrayCursor *cursor = data;
    return cursor->array && cursor->index < cursor->array->len ? cursor->array->pdata[cursor->index++] : NULL;
}

static inline void array_cursor_unref(const void *variable) {
    GPtrArray *array = (GPtrArray *)(*(ArrayCursor *const *)variable)->array;
    if (array)
        g_ptr_array_unref(array);
}

static inline void *table_cursor_begin(GHashTableIter *cursor, GHashTable *table) {
    g_hash_table_iter_init(cursor, table);
    return cursor;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): these declare variables */

/* Declares `item` for each element of a GPtrArray that holds no NULL. A NULL array has no elements. */
#define EACH(Type, item, array)                                                                                        \
    for (Type * item, *item##_cursor = (void *)&(ArrayCursor){array, 0};                                               \
         (item = array_cursor_next((void *)item##_cursor));)

/* The same for an array that the loop takes, and frees when it is left. */
#define EACH_OF(Type, item, call)                                                                                      \
    for (Type * item, *item##_cursor __attribute__((cleanup(array_cursor_unref))) = (void *)&(ArrayCursor){call, 0};   \
         (item = array_cursor_next((void *)item##_cursor));)

/* The same for the values of a GHashTable. */
#define EACH_IN_TABLE(Type, value, table)                                                                              \
    for (Type * value, *value##_cursor = table_cursor_begin(&(GHashTableIter){0}, table);                              \
         g_hash_table_iter_next((void *)value##_cursor, NULL, (void **)&value);)

/* NOLINTEND(bugprone-macro-parentheses) */
