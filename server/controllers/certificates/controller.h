/* `--cert-secret`: issues and rotates our certificates, and keeps caBundle in our webhook configurations.
 *
 * Every replica runs this, leader or not, since each needs a certificate to become ready. Preconditions
 * settle their races. */
#pragma once

#include "server/controllers/seed/controller.h"

typedef struct CertSecret CertSecret;

/* Adds its informers to `watcher`. With a `seed`, it writes the seed's configurations whole. */
CertSecret *cert_secret_new(const Clusters *clusters, const Options *options, Watcher *watcher, Seed *seed);
void cert_secret_start(CertSecret *certs);
void cert_secret_stop(CertSecret *certs); /* after clusters_stop */
void cert_secret_free(CertSecret *certs); /* after watcher_stop */
