/* Keeps a self-issued set of certificates fresh without a moment in which a client distrusts the server.
 *
 * A CA in the last third of its life gets a successor, which joins the bundle. The successor starts to sign
 * only once that bundle has reached every client. The old CA stays in the bundle until it expires. */
#pragma once

#include "certs/x509.h"

/* A CA lives this many times as long as a serving certificate. */
#define CA_LIFETIME_FACTOR 2

/* Owns its strings. Whatever is missing or unreadable is issued anew. */
typedef struct {
    PemPair serving, ca, next_ca;
    char *bundle;
} CertificateSet;

void certificate_set_clear(CertificateSet *set);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CertificateSet, certificate_set_clear)

typedef struct {
    const char *const *hosts;
    gint64 now, lifetime;
    bool bundle_is_trusted; /* every client has had the set's bundle for a while */
} RotationFacts;

typedef struct {
    const char *change; /* what was done to the set; NULL when nothing */
    gint64 due_at;      /* when time alone calls for the next change */
} Rotation;

bool rotation_advance(CertificateSet *set, const RotationFacts *facts, Rotation *rotation, GError **error);
