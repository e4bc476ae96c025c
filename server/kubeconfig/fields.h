/* The kinds of value that a kubeconfig has. */
#pragma once

#include "server/kubeconfig/kubeconfig.h"

/* NULL for one that is absent or empty. The second prefers a flag's value, which may be NULL. */
const char *field_text(Yaml mapping, const char *key);
const char *field_or(Yaml mapping, const char *key, const char *given);

/* A relative path starts at the file that holds it. NULL when there is none; the caller frees it. */
char *field_path(Yaml mapping, const char *key);

/* From the file that a flag names, or else from `key`-data, or else from the file that `key` names. */
bool field_read_pem(Yaml mapping, const char *key, const char *given_path, Source *source, GError **error);

/* Finds the context, cluster or user of that name in the first of the YamlFiles that has it. */
bool field_find_entry(GPtrArray *files, const char *kind, const char *name, Yaml *found, GError **error);
