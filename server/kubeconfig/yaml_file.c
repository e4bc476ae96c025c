#include "server/kubeconfig/yaml_file.h"

#include "handlers/base/json_build.h"

/* libyaml takes quadratic time in both. A kubeconfig has 7 levels and a handful of anchors. */
#define MAX_DEPTH 64
#define MAX_ANCHORS_AND_ALIASES 1000

#define MAX_MERGED_MAPPINGS 32  /* merges can refer to each other in a circle */
#define MAX_CONVERTED_NODES 256 /* and so can aliases */

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(yaml_parser_t, yaml_parser_delete)
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(yaml_event_t, yaml_event_delete)

static void open_parser(yaml_parser_t *parser, const char *text, size_t length) {
    if (!yaml_parser_initialize(parser))
        g_error("out of memory");
    yaml_parser_set_input_string(parser, (const guchar *)text, length);
}

/* libyaml's problems are fixed phrases, so no token from the file ends up in a message. */
static bool fail_to_parse(const yaml_parser_t *parser, GError **error) {
    if (parser->error == YAML_READER_ERROR)
        return fail(error, "byte %zu: %s", parser->problem_offset, parser->problem);
    return fail(error, "line %zu: %s", parser->problem_mark.line + 1, parser->problem ? parser->problem : "not YAML");
}

static bool has_anchor(const yaml_event_t *event) {
    switch (event->type) {
    case YAML_ALIAS_EVENT: return true;
    case YAML_SCALAR_EVENT: return event->data.scalar.anchor;
    case YAML_SEQUENCE_START_EVENT: return event->data.sequence_start.anchor;
    case YAML_MAPPING_START_EVENT: return event->data.mapping_start.anchor;
    default: return false;
    }
}

static bool check_limits(const char *text, size_t length, GError **error) {
    g_auto(yaml_parser_t) parser;
    open_parser(&parser, text, length);
    for (int depth = 0, anchors = 0;;) {
        g_auto(yaml_event_t) event = {0};
        if (!yaml_parser_parse(&parser, &event))
            return fail_to_parse(&parser, error);
        if (event.type == YAML_DOCUMENT_END_EVENT || event.type == YAML_STREAM_END_EVENT)
            return true;
        depth += event.type == YAML_SEQUENCE_START_EVENT || event.type == YAML_MAPPING_START_EVENT;
        depth -= event.type == YAML_SEQUENCE_END_EVENT || event.type == YAML_MAPPING_END_EVENT;
        anchors += has_anchor(&event);
        if (depth > MAX_DEPTH)
            return fail(error, "it is nested deeper than the limit of %d levels", MAX_DEPTH);
        if (anchors > MAX_ANCHORS_AND_ALIASES)
            return fail(error, "it has more than the limit of %d anchors and aliases", MAX_ANCHORS_AND_ALIASES);
    }
}

YamlFile *yaml_file_parse(const char *path, const char *text, size_t length, GError **error) {
    if (!check_limits(text, length, error))
        return NULL;
    g_auto(yaml_parser_t) parser;
    open_parser(&parser, text, length);
    YamlFile file = {0};
    if (!yaml_parser_load(&parser, &file.document)) {
        fail_to_parse(&parser, error);
        return NULL;
    }
    file.path = g_strdup(path);
    return g_memdup2(&file, sizeof file);
}

void yaml_file_free(YamlFile *file) {
    yaml_document_delete(&file->document);
    g_free(file->path);
    g_free(file);
}

static Yaml node_at(YamlFile *file, int index) { return (Yaml){file, yaml_document_get_node(&file->document, index)}; }

#define HAS_TYPE(value, kind) ((value).node && (value).node->type == (kind))

Yaml yaml_root(YamlFile *file) { return node_at(file, 1); }

bool yaml_is_mapping(Yaml value) { return HAS_TYPE(value, YAML_MAPPING_NODE); }

Yaml yaml_item(Yaml sequence, size_t index) {
    if (!HAS_TYPE(sequence, YAML_SEQUENCE_NODE) ||
        index >= (size_t)(sequence.node->data.sequence.items.top - sequence.node->data.sequence.items.start))
        return (Yaml){0};
    return node_at(sequence.file, sequence.node->data.sequence.items.start[index]);
}

bool yaml_member(Yaml mapping, size_t index, Yaml *key, Yaml *value) {
    if (!HAS_TYPE(mapping, YAML_MAPPING_NODE) ||
        index >= (size_t)(mapping.node->data.mapping.pairs.top - mapping.node->data.mapping.pairs.start))
        return false;
    *key = node_at(mapping.file, mapping.node->data.mapping.pairs.start[index].key);
    *value = node_at(mapping.file, mapping.node->data.mapping.pairs.start[index].value);
    return true;
}

/* The last of two equal keys counts, as it does for kubectl. */
static Yaml get_own(Yaml mapping, const char *wanted) {
    Yaml found = {0}, key, value;
    for (size_t i = 0; yaml_member(mapping, i, &key, &value); i++)
        if (g_strcmp0(yaml_text(key), wanted) == 0)
            found = value;
    return found;
}

static Yaml get_merged(Yaml mapping, const char *key, int *budget) {
    if ((*budget)-- <= 0)
        return (Yaml){0};
    Yaml found = get_own(mapping, key), merged = get_own(mapping, "<<");
    if (!found.node && yaml_is_mapping(merged))
        return get_merged(merged, key, budget);
    for (size_t i = 0; !found.node && *budget > 0 && yaml_item(merged, i).node; i++)
        found = get_merged(yaml_item(merged, i), key, budget);
    return found;
}

Yaml yaml_get(Yaml mapping, const char *key) { return get_merged(mapping, key, &(int){MAX_MERGED_MAPPINGS}); }

const char *yaml_text(Yaml scalar) {
    if (!HAS_TYPE(scalar, YAML_SCALAR_NODE))
        return NULL;
    const char *text = (const char *)scalar.node->data.scalar.value;
    bool is_null = scalar.node->data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
                   (g_str_equal(text, "~") || g_ascii_strcasecmp(text, "null") == 0);
    return *text && !is_null ? text : NULL;
}

bool yaml_is_true(Yaml scalar) {
    const char *text = yaml_text(scalar);
    return text &&
           (!g_ascii_strcasecmp(text, "true") || !g_ascii_strcasecmp(text, "yes") || !g_ascii_strcasecmp(text, "on"));
}

static cJSON *convert_scalar(Yaml scalar) {
    const char *text = (const char *)scalar.node->data.scalar.value;
    Json literal;
    bool is_literal = scalar.node->data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
                      json_parse(text, scalar.node->data.scalar.length, NULL, &literal, NULL);
    return is_literal ? json_new_raw(literal) : cJSON_CreateString(text);
}

static cJSON *convert(Yaml value, int *budget) {
    (*budget)--;
    if (!value.node)
        return cJSON_CreateNull();
    if (HAS_TYPE(value, YAML_SCALAR_NODE))
        return convert_scalar(value);
    if (!yaml_is_mapping(value)) {
        cJSON *array = cJSON_CreateArray();
        for (size_t i = 0; *budget > 0 && yaml_item(value, i).node; i++)
            cJSON_AddItemToArray(array, convert(yaml_item(value, i), budget));
        return array;
    }
    cJSON *object = cJSON_CreateObject();
    Yaml key, member;
    for (size_t i = 0; *budget > 0 && yaml_member(value, i, &key, &member); i++)
        cJSON_AddItemToObject(object, yaml_text(key) ? yaml_text(key) : "", convert(member, budget));
    return object;
}

char *yaml_to_json(Yaml value) {
    int budget = MAX_CONVERTED_NODES;
    g_autoptr(cJSON) json = value.node ? convert(value, &budget) : NULL;
    return json && budget > 0 ? cJSON_PrintUnformatted(json) : NULL;
}
