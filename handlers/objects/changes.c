#include "handlers/objects/changes.h"

#include "handlers/base/times.h"

#define MAX_DEPTH 16 /* each level reads its text again; what is deeper differs as a whole */

typedef struct {
    GArray *changes;
    GString *path;
    GPtrArray *keys;
    int depth, lists;
} Walk;

static void compare(Walk *walk, Json before, Json after);

static void change_clear(void *data) {
    Change *change = data;
    g_free(change->path);
    g_strfreev(change->keys);
}

static void compare_member(Walk *walk, const char *key, Json before, Json after) {
    size_t length = walk->path->len;
    g_string_append_printf(walk->path, "%s%s", length ? "." : "", key);
    if (!walk->lists)
        g_ptr_array_add(walk->keys, (char *)key);
    compare(walk, before, after);
    if (!walk->lists)
        g_ptr_array_remove_index(walk->keys, walk->keys->len - 1);
    g_string_truncate(walk->path, length);
}

static void compare_objects(Walk *walk, Json before, Json after) {
    g_autoptr(GTree) unmatched = g_tree_new_full(text_compare, NULL, g_free, g_free);
    JSON_EACH (member, before)
        g_tree_insert(unmatched, json_excerpt(member.key), g_memdup2(&member.value, sizeof member.value));
    JSON_EACH (member, after) {
        g_autofree char *key = json_excerpt(member.key);
        const Json *old = g_tree_lookup(unmatched, key);
        compare_member(walk, key, old ? *old : JSON_NONE, member.value);
        g_tree_remove(unmatched, key);
    }
    for (GTreeNode *gone = g_tree_node_first(unmatched); gone; gone = g_tree_node_next(gone))
        compare_member(walk, g_tree_node_key(gone), *(const Json *)g_tree_node_value(gone), JSON_NONE);
}

static void compare_lists(Walk *walk, Json before, Json after) {
    JsonCursor left = json_cursor(before), right = json_cursor(after);
    size_t length = walk->path->len;
    walk->lists++;
    for (size_t i = 0;; i++) {
        bool has_left = json_next(&left), has_right = json_next(&right);
        if (!has_left && !has_right)
            break;
        g_string_append_printf(walk->path, "[%zu]", i);
        compare(walk, has_left ? left.value : JSON_NONE, has_right ? right.value : JSON_NONE);
        g_string_truncate(walk->path, length);
    }
    walk->lists--;
}

static void compare(Walk *walk, Json before, Json after) {
    if (walk->changes->len == MAX_CHANGES || json_same(before, after))
        return;
    JsonType type = json_type(before);
    if ((type == JSON_OBJECT || type == JSON_ARRAY) && type == json_type(after) && walk->depth < MAX_DEPTH) {
        walk->depth++;
        (type == JSON_OBJECT ? compare_objects : compare_lists)(walk, before, after);
        walk->depth--;
        return;
    }
    Change change = {g_strdup(walk->path->str), g_new0(char *, walk->keys->len + 1), before, after};
    for (guint i = 0; i < walk->keys->len; i++)
        change.keys[i] = g_strdup(walk->keys->pdata[i]);
    g_array_append_val(walk->changes, change);
}

GArray *changes_between(Json before, Json after) {
    g_autoptr(GString) path = g_string_new(NULL);
    g_autoptr(GPtrArray) keys = g_ptr_array_new();
    Walk walk = {.changes = g_array_new(FALSE, FALSE, sizeof(Change)), .path = path, .keys = keys};
    g_array_set_clear_func(walk.changes, change_clear);
    compare(&walk, before, after);
    return walk.changes;
}

static bool owns(Json fields, const Change *change) {
    for (char **key = change->keys; *key && fields.start; key++) {
        g_autofree char *field = g_strconcat("f:", *key, NULL);
        fields = json_get(fields, field);
    }
    return fields.start && change->after.start;
}

Json changes_owner(const GArray *changes, Json managed_fields) {
    Json owner = JSON_NONE;
    gint64 latest = 0;
    JSON_EACH (entry, managed_fields) {
        Json fields = json_get(entry.value, "fieldsV1");
        gint64 time = time_from_json(json_get(entry.value, "time"));
        for (guint i = 0; i < changes->len && time > latest; i++) {
            if (!owns(fields, &g_array_index(changes, Change, i)))
                continue;
            owner = entry.value;
            latest = time;
        }
    }
    return owner;
}
