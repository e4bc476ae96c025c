#include "tests/simulation/document.h"

cJSON *document_new(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    cJSON *document = cJSON_Parse(g_strdelimit(text, "'", '"'));
    g_assert_nonnull(document);
    return document;
}

cJSON *document_find(const cJSON *document, const char *const *keys) {
    for (; *keys; keys++)
        document = cJSON_GetObjectItemCaseSensitive(document, *keys);
    return (cJSON *)document;
}

const char *document_text(const cJSON *value) { return cJSON_IsString(value) ? value->valuestring : ""; }

bool document_has_finalizer(const cJSON *object, const char *finalizer) {
    const cJSON *each, *finalizers = at(object, "metadata", "finalizers");
    cJSON_ArrayForEach(each, finalizers) {
        if (g_str_equal(document_text(each), finalizer))
            return true;
    }
    return false;
}

void document_put(cJSON *object, const char *key, const cJSON *value) {
    cJSON_DeleteItemFromObjectCaseSensitive(object, key);
    if (value)
        cJSON_AddItemToObject(object, key, cJSON_Duplicate(value, true));
}

static void merge_condition(cJSON *conditions, const cJSON *patch) {
    cJSON *condition = conditions->child;
    while (condition && !g_str_equal(text_at(condition, "type"), text_at(patch, "type")))
        condition = condition->next;
    if (!condition) {
        condition = cJSON_CreateObject();
        cJSON_AddItemToArray(conditions, condition);
    }
    document_merge(condition, patch);
}

void document_merge(cJSON *target, const cJSON *patch) {
    for (const cJSON *change = patch->child; change; change = change->next) {
        cJSON *old = at(target, change->string);
        if (cJSON_IsObject(change)) {
            document_merge(old ? old : cJSON_AddObjectToObject(target, change->string), change);
        } else if (old && g_str_equal(change->string, "conditions")) {
            for (const cJSON *condition = change->child; condition; condition = condition->next)
                merge_condition(old, condition);
        } else {
            document_put(target, change->string, cJSON_IsNull(change) ? NULL : change);
        }
    }
}

static int position(const char *key) { return (int)g_ascii_strtoll(key, NULL, 10); }

static cJSON *member(const cJSON *parent, const char *key) {
    return cJSON_IsArray(parent) ? cJSON_GetArrayItem(parent, position(key)) : at(parent, key);
}

static bool apply_operation(cJSON *parent, const cJSON *operation) {
    g_auto(GStrv) escaped = g_strsplit(text_at(operation, "path") + 1, "/", -1);
    g_autoptr(GString) key = g_string_new(NULL);
    for (char **part = escaped; *part; part++) {
        parent = part == escaped ? parent : member(parent, key->str);
        g_string_replace(g_string_assign(key, *part), "~1", "/", 0);
        g_string_replace(key, "~0", "~", 0);
    }
    const cJSON *value = at(operation, "value");
    if (!g_str_equal(text_at(operation, "op"), "add")) {
        cJSON *old = member(parent, key->str);
        if (!old)
            return false;
        cJSON_Delete(cJSON_DetachItemViaPointer(parent, old));
    }
    if (value && cJSON_IsArray(parent))
        return cJSON_InsertItemInArray(parent, position(key->str), cJSON_Duplicate(value, true));
    if (value && parent)
        document_put(parent, key->str, value);
    return parent != NULL;
}

bool document_apply(cJSON *target, const cJSON *operations) {
    for (const cJSON *operation = operations->child; operation; operation = operation->next)
        if (!apply_operation(target, operation))
            return false;
    return true;
}

static int by_key(const void *a, const void *b) {
    return strcmp(((const cJSON *)a)->string, ((const cJSON *)b)->string);
}

void document_sort(cJSON *document) {
    bool is_sorted = true;
    for (cJSON *child = document->child; child; child = child->next) {
        document_sort(child);
        is_sorted &= !cJSON_IsObject(document) || !child->next || by_key(child, child->next) < 0;
    }
    if (is_sorted)
        return;
    g_autoptr(GSList) members = NULL;
    while (document->child)
        members = g_slist_insert_sorted(members, cJSON_DetachItemViaPointer(document, document->child), by_key);
    for (const GSList *link = members; link; link = link->next)
        cJSON_AddItemToArray(document, link->data); /* each keeps its key */
}
