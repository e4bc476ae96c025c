/* `mcm-keeper certs`: issues a CA and a serving pair into a directory. */
#include "certs/rotation.h"
#include "handlers/base/text.h"
#include "server/base/files.h"
#include "server/base/steady_time.h"
#include "server/cli/commands.h"

#include <errno.h>
#include <stdio.h>

static char *read_if_there(const char *directory, const char *name) {
    g_autofree char *path = g_build_filename(directory, name, NULL);
    return file_read(path, NULL, NULL);
}

static bool write_pair(const char *directory, const char *stem, const PemPair *pair, GError **error) {
    g_autofree char *key = g_strdup_printf("%s/%s.key", directory, stem);
    g_autofree char *certificate = g_strdup_printf("%s/%s.crt", directory, stem);
    if (!g_file_set_contents_full(key, pair->key, -1, G_FILE_SET_CONTENTS_CONSISTENT, 0600, error))
        return false;
    return g_file_set_contents_full(certificate, pair->certificate, -1, G_FILE_SET_CONTENTS_CONSISTENT, 0644, error);
}

static bool issue(const Options *options, GError **error) {
    const char *directory = options->cert_dir;
    gint64 now = steady_time_now(), lifetime = options->cert_lifetime;
    if (g_mkdir_with_parents(directory, 0755) != 0)
        return fail(error, "cannot create %s: %s", directory, g_strerror(errno));

    /* A CA that is there already is kept, so that the caBundle which holds it stays right. */
    g_auto(PemPair) ca = {read_if_there(directory, "ca.crt"), read_if_there(directory, "ca.key")};
    g_auto(PemPair) serving = {0};
    Validity validity;
    bool kept = x509_check_pair(&ca, &validity, NULL) && validity.not_after > now + lifetime / 3;
    if (!kept && !x509_issue_ca(now, CA_LIFETIME_FACTOR * lifetime, &ca, error))
        return false;
    if (!x509_issue_serving(&ca, options->hosts, now, lifetime, &serving, error))
        return false;
    if (!write_pair(directory, "ca", &ca, error))
        return false;
    if (!write_pair(directory, "tls", &serving, error))
        return false;
    g_autofree char *hosts = g_strjoinv(", ", (char **)options->hosts);
    g_autofree char *shown = text_printable(directory, 4096);
    printf("Wrote tls.crt and tls.key for %s to %s.\n%s\n", hosts, shown,
           kept ? "They are signed by the CA that was there, so caBundle stays as it is."
                : "They are signed by a new CA: put ca.crt into the webhook configurations' caBundle.");
    return true;
}

Outcome certs_run(const Options *options, GError **error) {
    return issue(options, error) ? OUTCOME_DONE : OUTCOME_FAILED;
}
