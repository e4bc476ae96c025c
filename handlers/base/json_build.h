/* Writes JSON with cJSON. Text that was read goes back in raw, never through cJSON's numbers. */
#pragma once

#include "handlers/base/json.h"

#include <cJSON.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(cJSON, cJSON_Delete)

cJSON *json_new_raw(Json value);
cJSON *json_new_integer(gint64 value);
cJSON *json_new_list(const char *only_item);

/* One step of a JSON Patch. Takes `value`, which may be NULL. */
cJSON *json_new_operation(const char *name, const char *const *keys, cJSON *value);

/* Puts `value` at `keys` below `object`, making the parents. Takes `value`. */
void json_set_path(cJSON *object, cJSON *value, const char *const *keys);
#define json_set(object, value, ...) json_set_path(object, value, KEYS(__VA_ARGS__))
#define json_set_text(object, text, ...) json_set(object, cJSON_CreateString(text), __VA_ARGS__)
