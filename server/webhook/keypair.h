/* The serving certificate. There is one for the process, because GnuTLS's callback carries no context. */
#pragma once

#include "certs/x509.h"

#include <gnutls/abstract.h>

/* Checks the pair whole, then serves it to new connections. On failure the last good pair stays. */
bool keypair_serve(const PemPair *pair, const char *source, GError **error);

Validity keypair_validity(void); /* zeroed when none is loaded */
void keypair_unload(void);       /* after the listener has stopped */

gnutls_certificate_retrieve_function2 keypair_retrieve;
