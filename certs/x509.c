#include "certs/x509.h"

#include "handlers/base/times.h"

#include <arpa/inet.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>
#include <string.h>

#define MAX_BACKDATE_SECONDS 300 /* for clocks that run behind ours */
#define SERIAL_BITS 127

G_DEFINE_AUTOPTR_CLEANUP_FUNC(X509, X509_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EVP_PKEY, EVP_PKEY_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BIO, BIO_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BIGNUM, BN_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(X509_EXTENSION, X509_EXTENSION_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GENERAL_NAMES, GENERAL_NAMES_free)

void pem_pair_clear(PemPair *pair) {
    g_clear_pointer(&pair->certificate, g_free);
    g_clear_pointer(&pair->key, g_free);
}

static BIO *open_text(const char *text) { return BIO_new_mem_buf(text ? text : "", -1); }

/* libcurl shares this thread's OpenSSL error queue, so a failed read must leave nothing on it. */
static X509 *next_certificate(BIO *in) {
    X509 *certificate = PEM_read_bio_X509(in, NULL, NULL, NULL);
    ERR_clear_error();
    return certificate;
}

static X509 *read_certificate(const char *pem) {
    g_autoptr(BIO) in = open_text(pem);
    return next_certificate(in);
}

static EVP_PKEY *read_key(const char *pem) {
    g_autoptr(BIO) in = open_text(pem);
    EVP_PKEY *key = PEM_read_bio_PrivateKey(in, NULL, NULL, ""); /* an empty passphrase, so never a prompt */
    ERR_clear_error();
    return key;
}

static char *written_text(BIO *out) {
    char *data = NULL;
    long length = BIO_get_mem_data(out, &data);
    return g_strndup(length > 0 ? data : "", (size_t)MAX(length, 0));
}

static char *certificate_text(X509 *certificate) {
    g_autoptr(BIO) out = BIO_new(BIO_s_mem());
    PEM_write_bio_X509(out, certificate);
    return written_text(out);
}

static gint64 instant(const ASN1_TIME *time) {
    struct tm parts = {0};
    return ASN1_TIME_to_tm(time, &parts) ? (gint64)timegm(&parts) * G_USEC_PER_SEC : 0;
}

static bool add_extension(X509 *certificate, X509 *issuer, int id, const char *value) {
    X509V3_CTX context;
    X509V3_set_ctx(&context, issuer, certificate, NULL, NULL, 0);
    g_autoptr(X509_EXTENSION) extension = X509V3_EXT_conf_nid(NULL, &context, id, value);
    return extension && X509_add_ext(certificate, extension, -1);
}

static bool begin_certificate(X509 *certificate, EVP_PKEY *key, const char *name, gint64 now, gint64 lifetime) {
    g_autoptr(BIGNUM) serial = BN_new();
    time_t start = now / G_USEC_PER_SEC, seconds = lifetime / G_USEC_PER_SEC;
    return certificate && key && serial && X509_set_version(certificate, X509_VERSION_3) &&
           BN_rand(serial, SERIAL_BITS, BN_RAND_TOP_ONE, BN_RAND_BOTTOM_ANY) &&
           BN_to_ASN1_INTEGER(serial, X509_get_serialNumber(certificate)) &&
           ASN1_TIME_set(X509_getm_notBefore(certificate), start - MIN(MAX_BACKDATE_SECONDS, seconds / 20)) &&
           ASN1_TIME_set(X509_getm_notAfter(certificate), start + seconds) &&
           X509_NAME_add_entry_by_txt(X509_get_subject_name(certificate), "CN", MBSTRING_UTF8, (const guchar *)name, -1,
                                      -1, 0) &&
           X509_set_pubkey(certificate, key) &&
           add_extension(certificate, certificate, NID_subject_key_identifier, "hash");
}

static bool finish_certificate(X509 *certificate, EVP_PKEY *key, X509 *issuer, EVP_PKEY *issuer_key, PemPair *pair) {
    g_autoptr(BIO) out = BIO_new(BIO_s_mem());
    if (!X509_set_issuer_name(certificate, X509_get_subject_name(issuer)) ||
        !add_extension(certificate, issuer, NID_authority_key_identifier, "keyid") ||
        !X509_sign(certificate, issuer_key, EVP_sha256()) ||
        !PEM_write_bio_PrivateKey(out, key, NULL, NULL, 0, NULL, NULL))
        return false;
    pem_pair_clear(pair);
    *pair = (PemPair){certificate_text(certificate), written_text(out)};
    return true;
}

static bool fail_to_issue(GError **error) {
    const char *reason = ERR_reason_error_string(ERR_get_error());
    ERR_clear_error();
    return fail(error, "OpenSSL cannot issue a certificate: %s", reason ? reason : "the CA cannot be read");
}

bool x509_issue_ca(gint64 now, gint64 lifetime, PemPair *ca, GError **error) {
    g_autoptr(EVP_PKEY) key = EVP_EC_gen("P-256");
    g_autoptr(X509) certificate = X509_new();
    g_autofree char *name = g_strdup_printf("mcm-keeper CA %08x", g_random_int()); /* two share a bundle at times */
    return (begin_certificate(certificate, key, name, now, lifetime) &&
            add_extension(certificate, certificate, NID_basic_constraints, "critical,CA:TRUE,pathlen:0") &&
            add_extension(certificate, certificate, NID_key_usage, "critical,keyCertSign") &&
            finish_certificate(certificate, key, certificate, key, ca)) ||
           fail_to_issue(error);
}

bool x509_is_host(const char *host) {
    return g_hostname_is_ip_address(host) ||
           g_regex_match_simple("^(?=.{1,253}$)(\\*\\.)?[A-Za-z0-9_-]{1,63}(\\.[A-Za-z0-9_-]{1,63})*$", host,
                                G_REGEX_DOLLAR_ENDONLY | G_REGEX_RAW, 0);
}

bool x509_issue_serving(const PemPair *ca, const char *const *hosts, gint64 now, gint64 lifetime, PemPair *serving,
                        GError **error) {
    g_autoptr(GString) names = g_string_new(NULL);
    for (; *hosts; hosts++) {
        if (!x509_is_host(*hosts))
            return fail(error, "\"%s\" is neither a DNS name nor an IP address", *hosts);
        g_string_append_printf(names, "%s%s:%s", names->len ? "," : "", g_hostname_is_ip_address(*hosts) ? "IP" : "DNS",
                               *hosts);
    }
    g_autoptr(X509) issuer = read_certificate(ca->certificate);
    g_autoptr(EVP_PKEY) issuer_key = read_key(ca->key);
    g_autoptr(EVP_PKEY) key = EVP_EC_gen("P-256");
    g_autoptr(X509) certificate = X509_new();
    return (issuer && issuer_key && begin_certificate(certificate, key, "mcm-keeper", now, lifetime) &&
            (now + lifetime <= instant(X509_get0_notAfter(issuer)) ||
             X509_set1_notAfter(certificate, X509_get0_notAfter(issuer))) &&
            add_extension(certificate, issuer, NID_basic_constraints, "critical,CA:FALSE") &&
            add_extension(certificate, issuer, NID_key_usage, "critical,digitalSignature") &&
            add_extension(certificate, issuer, NID_ext_key_usage, "serverAuth") &&
            add_extension(certificate, issuer, NID_subject_alt_name, names->str) &&
            finish_certificate(certificate, key, issuer, issuer_key, serving)) ||
           fail_to_issue(error);
}

bool x509_check_pair(const PemPair *pair, Validity *validity, GError **error) {
    g_autoptr(X509) certificate = read_certificate(pair->certificate);
    g_autoptr(EVP_PKEY) key = read_key(pair->key);
    if (!certificate)
        return fail(error, "the certificate is not in PEM form");
    if (!key)
        return fail(error, "the key is not an unencrypted private key in PEM form");
    bool matches = X509_check_private_key(certificate, key) == 1;
    ERR_clear_error();
    *validity = (Validity){instant(X509_get0_notBefore(certificate)), instant(X509_get0_notAfter(certificate))};
    return matches || fail(error, "the key does not match the certificate");
}

bool x509_is_not_valid_yet(Validity validity, gint64 now) { return validity.not_before > now + MAX_CLOCK_SKEW; }

bool x509_is_signed_by(const char *certificate, const char *ca) {
    g_autoptr(X509) leaf = read_certificate(certificate);
    g_autoptr(X509) issuer = read_certificate(ca);
    bool verified = leaf && issuer && X509_verify(leaf, X509_get0_pubkey(issuer)) == 1;
    ERR_clear_error();
    return verified;
}

bool x509_covers(const char *certificate, const char *host) {
    g_autoptr(X509) leaf = read_certificate(certificate);
    return leaf && (g_hostname_is_ip_address(host) ? X509_check_ip_asc(leaf, host, 0)
                                                   : X509_check_host(leaf, host, 0, 0, NULL)) == 1;
}

void x509_list_hosts(const char *certificate, GPtrArray *hosts) {
    g_autoptr(X509) leaf = read_certificate(certificate);
    g_autoptr(GENERAL_NAMES) names = leaf ? X509_get_ext_d2i(leaf, NID_subject_alt_name, NULL, NULL) : NULL;
    for (int i = 0; i < sk_GENERAL_NAME_num(names); i++) {
        int type;
        const ASN1_STRING *name = GENERAL_NAME_get0_value(sk_GENERAL_NAME_value(names, i), &type);
        char address[INET6_ADDRSTRLEN];
        if (type == GEN_DNS)
            g_ptr_array_add(hosts, g_strndup((const char *)name->data, (size_t)name->length));
        else if (type == GEN_IPADD && (name->length == 4 || name->length == 16))
            g_ptr_array_add(hosts, g_strdup(inet_ntop(name->length == 4 ? AF_INET : AF_INET6, name->data, address,
                                                      sizeof address)));
    }
}

char *x509_unexpired(const char *bundle, gint64 now) {
    g_autoptr(BIO) in = open_text(bundle);
    GString *kept = g_string_new(NULL);
    for (;;) {
        g_autoptr(X509) certificate = next_certificate(in);
        if (!certificate)
            return g_string_free(kept, FALSE);
        g_autofree char *text = certificate_text(certificate);
        if (instant(X509_get0_notAfter(certificate)) > now && !strstr(kept->str, text))
            g_string_append(kept, text);
    }
}

bool x509_has_certificate(const char *bundle) {
    g_autoptr(X509) first = read_certificate(bundle);
    return first != NULL;
}
