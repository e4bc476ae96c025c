/* Reads one YAML (or JSON) document with libyaml. Accessors take NULL and nodes of any type. */
#pragma once

#include "handlers/base/error.h"

#include <yaml.h>

typedef struct {
    yaml_document_t document;
    char *path;
} YamlFile;

YamlFile *yaml_file_parse(const char *path, const char *text, size_t length, GError **error);
void yaml_file_free(YamlFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(YamlFile, yaml_file_free)

typedef struct {
    YamlFile *file;
    yaml_node_t *node; /* NULL when absent */
} Yaml;

Yaml yaml_root(YamlFile *file);
Yaml yaml_get(Yaml mapping, const char *key); /* follows merge keys */
Yaml yaml_item(Yaml sequence, size_t index);
bool yaml_member(Yaml mapping, size_t index, Yaml *key, Yaml *value); /* false past the last */
bool yaml_is_mapping(Yaml value);

/* NULL for anything but a scalar that is neither empty nor null. It lives as long as the file. */
const char *yaml_text(Yaml scalar);
bool yaml_is_true(Yaml scalar);

/* JSON text for a small value; NULL for one that is absent or too large. The caller frees it. */
char *yaml_to_json(Yaml value);
