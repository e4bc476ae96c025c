#include "server/cli/warnings.h"

#include "handlers/base/containers.h"
#include "handlers/base/text.h"

#include <stdio.h>

#define MAX_NAMED 3
#define MAX_LINE 1200

typedef struct {
    WarningLevel kind;
    char *key, *text;
    GPtrArray *namespaces;
} Warning;

static void warning_free(void *data) {
    Warning *warning = data;
    g_free(warning->key);
    g_free(warning->text);
    g_ptr_array_unref(warning->namespaces);
    g_free(warning);
}

static Warning *find_or_add(Warnings *warnings, WarningLevel kind, const char *key, const char *text) {
    if (!warnings->all)
        warnings->all = g_ptr_array_new_with_free_func(warning_free);
    EACH (Warning, warning, warnings->all)
        if (g_str_equal(warning->key, key))
            return warning;
    Warning *warning = NEW(Warning, kind, g_strdup(key), g_strdup(text), g_ptr_array_new_with_free_func(g_free));
    g_ptr_array_add(warnings->all, warning);
    warnings->has_warning |= kind != LEVEL_NOTE;
    warnings->has_fault |= kind == LEVEL_FAULT;
    return warning;
}

void warnings_add(Warnings *warnings, WarningLevel kind, const char *namespace, const char *format, ...) {
    FORMAT_ARGUMENTS(text, format);
    GPtrArray *namespaces = find_or_add(warnings, kind, text, text)->namespaces;
    if (namespace && !g_ptr_array_find_with_equal_func(namespaces, namespace, g_str_equal, NULL))
        g_ptr_array_add(namespaces, g_strdup(namespace));
}

void warnings_add_unreadable(Warnings *warnings, const char *subject, const GError *error) {
    g_autofree char *text = g_strdup_printf("%s are left out: %s", subject, error->message);
    find_or_add(warnings, LEVEL_UNSEEN, subject, text);
}

static char *line_of(const Warning *warning) {
    guint count = warning->namespaces->len;
    g_autoptr(GString) line = g_string_new(warning->kind == LEVEL_NOTE ? "Note: " : "Warning: ");
    for (guint i = 0; i < MIN(count, MAX_NAMED); i++)
        g_string_append_printf(line, "%s%s", i ? ", " : "in ", (char *)warning->namespaces->pdata[i]);
    if (count > MAX_NAMED)
        g_string_append_printf(line, " and %u more", count - MAX_NAMED);
    g_string_append_printf(line, "%s%s", count ? ": " : "", warning->text);
    return text_printable(line->str, MAX_LINE);
}

void warnings_print(const Warnings *warnings, GHashTable *told) {
    fflush(stdout);
    g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
    EACH (const Warning, warning, warnings->all) {
        char *line = line_of(warning);
        g_ptr_array_add(lines, line);
        if (!told || !g_hash_table_contains(told, line))
            fprintf(stderr, "%s\n", line);
    }
    if (told)
        g_hash_table_remove_all(told);
    for (guint i = 0; told && i < lines->len; i++)
        g_hash_table_add(told, g_strdup(lines->pdata[i]));
}

cJSON *warnings_json(const Warnings *warnings) {
    cJSON *lines = cJSON_CreateArray();
    EACH (const Warning, warning, warnings->all) {
        g_autofree char *line = line_of(warning);
        cJSON_AddItemToArray(lines, cJSON_CreateString(line));
    }
    return lines;
}

void warnings_clear(Warnings *warnings) {
    g_clear_pointer(&warnings->all, g_ptr_array_unref);
    warnings->has_warning = warnings->has_fault = false;
}
