#include "server/base/files.h"

#include <errno.h>
#include <stdio.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(FILE, fclose)

static bool read_all(const char *path, GString *text, GError **error) {
    g_autoptr(FILE) file = fopen(path, "rbe");
    char chunk[4096];
    for (size_t count; file && (count = fread(chunk, 1, sizeof chunk, file));)
        if (g_string_append_len(text, chunk, (gssize)count)->len > MAX_FILE_BYTES)
            return fail(error, "%s is larger than the limit of 4 MiB", path);
    return (file && !ferror(file)) || fail(error, "cannot read %s: %s", path, g_strerror(errno));
}

char *file_read(const char *path, size_t *length, GError **error) {
    GString *text = g_string_new(NULL);
    bool read = read_all(path, text, error);
    if (length)
        *length = text->len;
    return g_string_free(text, !read);
}
