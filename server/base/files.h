#pragma once

#include "handlers/base/error.h"

/* Far above any kubeconfig, token or certificate chain; it stops a path such as /dev/zero. */
#define MAX_FILE_BYTES ((size_t)4 * 1024 * 1024)

/* Reads a small file or a pipe. `length` is optional. The caller frees the text. */
char *file_read(const char *path, size_t *length, GError **error);
