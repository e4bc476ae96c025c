#include "server/cli/output.h"

#include "server/base/steady_time.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <yaml.h>

#define MAX_CELL 1200
#define COLUMN_GAP 3
#define LINE_WIDTH 80
#define MAX_PROGRESS 79 /* a line that wraps cannot be taken away */

void table_add(Table *table, const char *const *cells) {
    if (!table->rows)
        table->rows = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    char **row = g_new0(char *, MAX_COLUMNS + 1);
    for (size_t i = 0; i < MAX_COLUMNS && cells[i]; i++) {
        row[i] = text_printable(*cells[i] ? cells[i] : "<none>", MAX_CELL);
        table->widths[i] = MAX(table->widths[i], g_utf8_strlen(row[i], -1));
    }
    g_ptr_array_add(table->rows, row);
}

void table_add_line(Table *table, const char *label, const char *format, ...) {
    FORMAT_ARGUMENTS(text, format);
    table_add(table, KEYS(label, text));
}

void table_print(Table *table) {
    for (guint i = 0; table->rows && i < table->rows->len; i++) {
        char **cells = table->rows->pdata[i];
        for (size_t j = 0; cells[j]; j++)
            printf("%s%*s", cells[j],
                   cells[j + 1] ? (int)(table->widths[j] - g_utf8_strlen(cells[j], -1)) + COLUMN_GAP : 0, "");
        putchar('\n');
    }
    table_clear(table);
}

void table_clear(Table *table) { g_clear_pointer(&table->rows, g_ptr_array_unref); }

void output_paragraph(int indent, const char *text) {
    g_autofree char *printable = text_printable(text, MAX_CELL);
    g_auto(GStrv) words = g_strsplit(printable, " ", -1);
    glong column = 0;
    for (char **word = words; *word; word++) {
        glong length = g_utf8_strlen(*word, -1);
        if (column && column + 1 + length > LINE_WIDTH) {
            putchar('\n');
            column = 0;
        }
        printf("%*s%s", column ? 1 : indent, "", *word);
        column += (column ? 1 : indent) + length;
    }
    putchar('\n');
}

/* cJSON leaves DEL, C1 controls and direction marks as they are, and a terminal would obey them. */
static void print_json(const cJSON *value) {
    g_autofree char *text = cJSON_Print(value);
    for (const char *at = text; *at; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        if (character >= 0x7F && character <= 0xFFFF && !g_unichar_isprint(character))
            printf("\\u%04x", character);
        else
            fwrite(at, 1, (size_t)(g_utf8_next_char(at) - at), stdout);
    }
    putchar('\n');
}

/* libyaml quotes what its syntax needs, but not a string that would be read as a number, a time or a boolean. */
static int add_string(yaml_document_t *document, const char *text) {
    g_autofree char *lower = g_ascii_strdown(text, -1);
    bool is_a_word = g_ascii_isalpha(*text) &&
                     !g_strv_contains(KEYS("true", "false", "yes", "no", "y", "n", "on", "off", "null"), lower);
    return yaml_document_add_scalar(document, NULL, (const yaml_char_t *)text, -1,
                                    is_a_word ? YAML_ANY_SCALAR_STYLE : YAML_DOUBLE_QUOTED_SCALAR_STYLE);
}

static int add_node(yaml_document_t *document, const cJSON *value) {
    if (cJSON_IsString(value))
        return add_string(document, value->valuestring);
    if (!cJSON_IsObject(value) && !cJSON_IsArray(value)) {
        g_autofree char *literal = cJSON_PrintUnformatted(value);
        return yaml_document_add_scalar(document, NULL, (yaml_char_t *)literal, -1, YAML_PLAIN_SCALAR_STYLE);
    }
    int node = cJSON_IsObject(value) ? yaml_document_add_mapping(document, NULL, YAML_BLOCK_MAPPING_STYLE)
                                     : yaml_document_add_sequence(document, NULL, YAML_BLOCK_SEQUENCE_STYLE);
    for (const cJSON *child = value->child; child; child = child->next) {
        if (cJSON_IsObject(value))
            yaml_document_append_mapping_pair(document, node, add_string(document, child->string),
                                              add_node(document, child));
        else
            yaml_document_append_sequence_item(document, node, add_node(document, child));
    }
    return node;
}

static void print_yaml(const cJSON *value, bool in_a_stream) {
    yaml_document_t document;
    yaml_document_initialize(&document, NULL, NULL, NULL, !in_a_stream, true);
    add_node(&document, value);
    yaml_emitter_t emitter;
    yaml_emitter_initialize(&emitter);
    yaml_emitter_set_output_file(&emitter, stdout);
    yaml_emitter_set_width(&emitter, -1);
    yaml_emitter_dump(&emitter, &document); /* frees the document */
    yaml_emitter_delete(&emitter);
}

bool output_is_wide(const Options *options) { return g_str_equal(options->output, "wide"); }

bool output_is_data(const Options *options) { return g_strv_contains(KEYS("json", "yaml"), options->output); }

void output_print_data(const Options *options, const cJSON *value) {
    if (g_str_equal(options->output, "yaml"))
        print_yaml(value, options->watch);
    else
        print_json(value);
}

cJSON *output_copy(Json value) {
    JsonType type = json_type(value);
    if (type == JSON_STRING) {
        g_autofree char *text = json_string(value);
        return cJSON_CreateString(text);
    }
    if (type != JSON_OBJECT && type != JSON_ARRAY)
        return json_new_raw(value);
    cJSON *copy = type == JSON_OBJECT ? cJSON_CreateObject() : cJSON_CreateArray();
    JSON_EACH (member, value) {
        g_autofree char *key = json_string(member.key);
        cJSON_AddItemToObject(copy, key, output_copy(member.value)); /* an array's keys are never looked at */
    }
    return copy;
}

void output_set_text(cJSON *object, const char *key, const char *text) {
    g_autofree char *valid = text && *text ? g_utf8_make_valid(text, -1) : NULL;
    if (valid)
        json_set_text(object, valid, key);
}

void output_set_time(cJSON *object, const char *key, gint64 instant) {
    output_set_text(object, key, instant ? time_format(instant).text : NULL);
}

ShortText output_age(gint64 instant) {
    return instant ? duration_format(steady_time_now() - instant) : (ShortText){"<unknown>"};
}

void output_progress(const char *text) {
    static int shown; /* only the main thread comes here */
    if (shown)
        fprintf(stderr, "\r%*s\r", shown, "");
    g_autofree char *line = text && isatty(STDERR_FILENO) ? text_printable(text, MAX_PROGRESS) : NULL;
    shown = line ? MAX(fprintf(stderr, "%s", line), 0) : 0;
}
