#include "handlers/base/json_build.h"

cJSON *json_new_raw(Json value) {
    g_autofree char *text = g_strndup(value.start, value.length);
    return text ? cJSON_CreateRaw(text) : cJSON_CreateNull();
}

cJSON *json_new_integer(gint64 value) {
    g_autofree char *digits = g_strdup_printf("%" G_GINT64_FORMAT, value);
    return cJSON_CreateRaw(digits);
}

cJSON *json_new_list(const char *only_item) { return cJSON_CreateStringArray(&only_item, 1); }

void json_set_path(cJSON *object, cJSON *value, const char *const *keys) {
    for (; keys[1]; keys++) {
        cJSON *child = cJSON_GetObjectItemCaseSensitive(object, *keys);
        object = child ? child : cJSON_AddObjectToObject(object, *keys);
    }
    cJSON_DeleteItemFromObjectCaseSensitive(object, *keys);
    cJSON_AddItemToObject(object, *keys, value);
}

cJSON *json_new_operation(const char *name, const char *const *keys, cJSON *value) {
    g_autoptr(GString) pointer = g_string_sized_new(96);
    for (; *keys; keys++) {
        g_string_append_c(pointer, '/');
        for (const char *at = *keys; *at; at++) {
            if (*at == '~' || *at == '/')
                g_string_append(pointer, *at == '~' ? "~0" : "~1");
            else
                g_string_append_c(pointer, *at);
        }
    }
    cJSON *operation = cJSON_CreateObject();
    cJSON_AddStringToObject(operation, "op", name);
    cJSON_AddStringToObject(operation, "path", pointer->str);
    if (value)
        cJSON_AddItemToObject(operation, "value", value);
    return operation;
}
