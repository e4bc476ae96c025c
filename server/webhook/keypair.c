#include "server/webhook/keypair.h"

#include "handlers/base/containers.h"
#include "server/base/log.h"
#include "server/base/metrics.h"
#include "server/base/sync.h"

#include <string.h>

#define MAX_CHAIN 8

typedef struct {
    gatomicrefcount references;
    char *pem;
    Validity validity;
    gnutls_pcert_st chain[MAX_CHAIN];
    unsigned length;
    gnutls_privkey_t key;
} Keypair;

static void keypair_unref(void *data) {
    Keypair *keypair = data;
    if (!keypair || !g_atomic_ref_count_dec(&keypair->references))
        return;
    for (unsigned i = 0; i < keypair->length; i++)
        gnutls_pcert_deinit(&keypair->chain[i]);
    gnutls_privkey_deinit(keypair->key);
    g_free(keypair->pem);
    g_free(keypair);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Keypair, keypair_unref)

static Lock lock = PTHREAD_MUTEX_INITIALIZER; /* guards current */
static Keypair *current;

/* GnuTLS borrows what the callback gives it. Each connection has a thread, which holds the reference. */
static GPrivate in_use = G_PRIVATE_INIT(keypair_unref);

static Keypair *acquire(void) {
    HOLD(&lock);
    if (current)
        g_atomic_ref_count_inc(&current->references);
    return current;
}

static void replace(Keypair *keypair) {
    HOLD(&lock);
    keypair_unref(current);
    current = keypair;
}

static gnutls_datum_t datum(char *text) { return (gnutls_datum_t){(guchar *)text, (unsigned)strlen(text)}; }

static bool import(Keypair *keypair, const PemPair *pair, GError **error) {
    gnutls_datum_t certificate = datum(pair->certificate), key = datum(pair->key);
    unsigned length = MAX_CHAIN;
    int status = gnutls_pcert_list_import_x509_raw(keypair->chain, &length, &certificate, GNUTLS_X509_FMT_PEM, 0);
    keypair->length = status < 0 ? 0 : length;
    status = status < 0 ? status : gnutls_privkey_init(&keypair->key);
    status = status < 0 ? status : gnutls_privkey_import_x509_raw(keypair->key, &key, GNUTLS_X509_FMT_PEM, NULL, 0);
    return status >= 0 || fail(error, "GnuTLS cannot load the pair: %s", gnutls_strerror(status));
}

bool keypair_serve(const PemPair *pair, const char *source, GError **error) {
    Validity validity;
    if (!x509_check_pair(pair, &validity, error))
        return false;
    g_autoptr(Keypair) old = acquire();
    bool expired = validity.not_after <= g_get_real_time();
    if (old && g_str_equal(old->pem, pair->certificate))
        return true;
    if (old && expired)
        return fail(error, "the certificate expired at %s", time_format(validity.not_after).text);
    if (old && x509_is_not_valid_yet(validity, g_get_real_time()) &&
        !x509_is_not_valid_yet(old->validity, g_get_real_time()))
        return fail(error, "the certificate is not valid before %s", time_format(validity.not_before).text);

    g_autoptr(Keypair) fresh = NEW(Keypair, .pem = g_strdup(pair->certificate), .validity = validity);
    g_atomic_ref_count_init(&fresh->references);
    if (!import(fresh, pair, error))
        return false;
    replace(g_steal_pointer(&fresh));
    metrics_set(METRIC_CERTIFICATE_EXPIRY, NO_LABELS, (double)validity.not_after / SECOND);
    log_line(expired ? LOG_ERROR : LOG_INFO, source, "CertificateLoaded", "Serving a certificate that %s at %s",
             expired ? "expired" : "expires", time_format(validity.not_after).text);
    return true;
}

Validity keypair_validity(void) {
    HOLD(&lock);
    return current ? current->validity : (Validity){0};
}

void keypair_unload(void) { replace(NULL); }

int keypair_retrieve(G_GNUC_UNUSED gnutls_session_t session, G_GNUC_UNUSED const gnutls_datum_t *issuers,
                     G_GNUC_UNUSED int issuer_count, G_GNUC_UNUSED const gnutls_pk_algorithm_t *algorithms,
                     G_GNUC_UNUSED int algorithm_count, gnutls_pcert_st **chain, unsigned *length,
                     gnutls_privkey_t *key) {
    Keypair *keypair = g_private_get(&in_use);
    if (!keypair)
        g_private_set(&in_use, keypair = acquire());
    if (!keypair)
        return -1;
    *chain = keypair->chain;
    *length = keypair->length;
    *key = keypair->key;
    return 0;
}
