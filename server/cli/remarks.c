#include "server/cli/remarks.h"

#include "handlers/objects/text.h"

#include <stdio.h>

#define MAX_NAMED 3
#define MAX_LINE 1200

typedef struct {
    RemarkKind kind;
    char *key, *text;
    GPtrArray *namespaces;
} Remark;

static void remark_free(void *data) {
    Remark *remark = data;
    g_free(remark->key);
    g_free(remark->text);
    g_ptr_array_unref(remark->namespaces);
    g_free(remark);
}

static Remark *find_or_add(Remarks *remarks, RemarkKind kind, const char *key, const char *text) {
    if (!remarks->all)
        remarks->all = g_ptr_array_new_with_free_func(remark_free);
    for (guint i = 0; i < remarks->all->len; i++)
        if (g_str_equal(((Remark *)remarks->all->pdata[i])->key, key))
            return remarks->all->pdata[i];
    Remark *remark = g_new(Remark, 1);
    *remark = (Remark){kind, g_strdup(key), g_strdup(text), g_ptr_array_new_with_free_func(g_free)};
    g_ptr_array_add(remarks->all, remark);
    remarks->has_warning |= kind == REMARK_WARNING;
    return remark;
}

void remarks_add(Remarks *remarks, RemarkKind kind, const char *namespace, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    GPtrArray *namespaces = find_or_add(remarks, kind, text, text)->namespaces;
    if (namespace && !g_ptr_array_find_with_equal_func(namespaces, namespace, g_str_equal, NULL))
        g_ptr_array_add(namespaces, g_strdup(namespace));
}

void remarks_add_gap(Remarks *remarks, const char *subject, const GError *error) {
    g_autofree char *text = g_strdup_printf("%s are left out: %s", subject, error->message);
    find_or_add(remarks, REMARK_WARNING, subject, text);
}

static char *line_of(const Remark *remark) {
    guint count = remark->namespaces->len;
    g_autoptr(GString) line = g_string_new(remark->kind == REMARK_NOTE ? "Note: " : "Warning: ");
    for (guint i = 0; i < MIN(count, MAX_NAMED); i++)
        g_string_append_printf(line, "%s%s", i ? ", " : "in ", (char *)remark->namespaces->pdata[i]);
    if (count > MAX_NAMED)
        g_string_append_printf(line, " and %u more", count - MAX_NAMED);
    g_string_append_printf(line, "%s%s", count ? ": " : "", remark->text);
    return text_printable(line->str, MAX_LINE);
}

void remarks_print(const Remarks *remarks, GHashTable *told) {
    fflush(stdout);
    g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; remarks->all && i < remarks->all->len; i++) {
        char *line = line_of(remarks->all->pdata[i]);
        g_ptr_array_add(lines, line);
        if (!told || !g_hash_table_contains(told, line))
            fprintf(stderr, "%s\n", line);
    }
    if (told)
        g_hash_table_remove_all(told);
    for (guint i = 0; told && i < lines->len; i++)
        g_hash_table_add(told, g_strdup(lines->pdata[i]));
}

cJSON *remarks_json(const Remarks *remarks) {
    cJSON *lines = cJSON_CreateArray();
    for (guint i = 0; remarks->all && i < remarks->all->len; i++) {
        g_autofree char *line = line_of(remarks->all->pdata[i]);
        cJSON_AddItemToArray(lines, cJSON_CreateString(line));
    }
    return lines;
}

void remarks_clear(Remarks *remarks) {
    g_clear_pointer(&remarks->all, g_ptr_array_unref);
    remarks->has_warning = false;
}
