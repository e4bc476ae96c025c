/* `--cert-dir`: serves tls.crt and tls.key, and follows their changes.
 *
 * It compares contents, so it makes no difference how the files are replaced. */
#pragma once

#include "certs/x509.h"

typedef struct {
    const char *path;
    PemPair served;
    char *fault;
} CertDir;

bool cert_dir_load(CertDir *dir, GError **error);
void cert_dir_reload(CertDir *dir); /* logs a fault once, and keeps the last good pair */

void cert_dir_clear(CertDir *dir);
