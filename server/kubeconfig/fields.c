#include "server/kubeconfig/fields.h"

#include "handlers/base/text.h"

#include <string.h>

const char *field_text(Yaml mapping, const char *key) { return yaml_text(yaml_get(mapping, key)); }

const char *field_or(Yaml mapping, const char *key, const char *given) {
    return given ? given : field_text(mapping, key);
}

char *field_path(Yaml mapping, const char *key) {
    const char *path = field_text(mapping, key);
    if (!path)
        return NULL;
    g_autofree char *relative = g_path_get_dirname(mapping.file->path);
    g_autofree char *directory = g_canonicalize_filename(relative, NULL);
    return g_path_is_absolute(path) ? g_strdup(path) : g_build_filename(directory, path, NULL);
}

bool field_read_pem(Yaml mapping, const char *key, const char *given_path, Source *source, GError **error) {
    g_autofree char *data_key = g_strconcat(key, "-data", NULL);
    const char *encoded = field_text(mapping, data_key);
    if (given_path || !encoded) {
        source->path = given_path ? g_strdup(given_path) : field_path(mapping, key);
        return true;
    }
    source->text = text_from_base64(encoded);
    return strstr(source->text, "-----BEGIN ") || fail(error, "%s is not PEM in base64", data_key);
}

bool field_find_entry(GPtrArray *files, const char *kind, const char *name, Yaml *found, GError **error) {
    g_autofree char *list_key = g_strconcat(kind, "s", NULL);
    g_autoptr(GString) known = g_string_new(NULL);
    for (guint i = 0; i < files->len; i++) {
        Yaml list = yaml_get(yaml_root(files->pdata[i]), list_key);
        for (size_t j = 0; yaml_item(list, j).node; j++) {
            const char *candidate = field_text(yaml_item(list, j), "name");
            if (g_strcmp0(candidate, name) == 0) {
                *found = yaml_get(yaml_item(list, j), kind);
                return true;
            }
            if (candidate && known->len < 200)
                g_string_append_printf(known, "%s%s", known->len ? ", " : "", candidate);
        }
    }
    return fail(error, "it has no %s \"%s\" (it has: %s)", kind, name, known->len ? known->str : "none");
}
