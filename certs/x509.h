/* Issues and inspects P-256 certificates with OpenSSL. Everything goes in and out as PEM text, and times
 * are microseconds. */
#pragma once

#include "handlers/base/error.h"

typedef struct {
    char *certificate, *key;
} PemPair;

void pem_pair_clear(PemPair *pair);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PemPair, pem_pair_clear)

typedef struct {
    gint64 not_before, not_after;
} Validity;

/* By more than clocks may differ. */
bool x509_is_not_valid_yet(Validity validity, gint64 now);

bool x509_issue_ca(gint64 now, gint64 lifetime, PemPair *ca, GError **error);

/* `hosts` are DNS names or IP addresses. The certificate does not outlast its CA. */
bool x509_issue_serving(const PemPair *ca, const char *const *hosts, gint64 now, gint64 lifetime, PemPair *serving,
                        GError **error);

bool x509_is_host(const char *host);

/* Fails, naming the cause, unless both halves parse and belong together. */
bool x509_check_pair(const PemPair *pair, Validity *validity, GError **error);

bool x509_is_signed_by(const char *certificate, const char *ca);
bool x509_covers(const char *certificate, const char *host);

/* Adds the certificate's DNS names and IP addresses to `hosts`, which frees them. */
void x509_list_hosts(const char *certificate, GPtrArray *hosts);

/* The certificates of `bundle` that have not expired, each once. The caller frees the text. */
char *x509_unexpired(const char *bundle, gint64 now);

bool x509_has_certificate(const char *bundle);
