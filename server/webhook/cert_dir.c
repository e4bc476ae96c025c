#include "server/webhook/cert_dir.h"

#include "server/base/files.h"
#include "server/base/log.h"
#include "server/webhook/keypair.h"

static bool read_file(const CertDir *dir, const char *name, char **text, GError **error) {
    g_autofree char *path = g_build_filename(dir->path, name, NULL);
    *text = file_read(path, NULL, error);
    return *text != NULL;
}

bool cert_dir_load(CertDir *dir, GError **error) {
    g_auto(PemPair) pair = {0};
    if (!read_file(dir, "tls.crt", &pair.certificate, error) || !read_file(dir, "tls.key", &pair.key, error))
        return false;
    if (!g_strcmp0(pair.certificate, dir->served.certificate) && !g_strcmp0(pair.key, dir->served.key))
        return true;
    if (!keypair_serve(&pair, dir->path, error))
        return fail_within(error, "tls.crt and tls.key in %s: ", dir->path);
    pem_pair_clear(&dir->served);
    dir->served = pair;
    pair = (PemPair){0};
    return true;
}

void cert_dir_reload(CertDir *dir) {
    g_autoptr(GError) error = NULL;
    if (cert_dir_load(dir, &error)) {
        log_recovery(&dir->fault, dir->path);
        return;
    }
    g_prefix_error(&error, "Keeping the last good pair: ");
    log_fault(&dir->fault, dir->path, "CertificateRejected", error);
}

void cert_dir_clear(CertDir *dir) {
    pem_pair_clear(&dir->served);
    g_free(dir->fault);
}
