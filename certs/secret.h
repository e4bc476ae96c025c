/* A CertificateSet as the Secret that replicas share. */
#pragma once

#include "certs/rotation.h"
#include "handlers/base/json_build.h"

/* Reads whatever the Secret holds; `secret` may be absent. Fails, with the set still filled, when the Secret
 * is somebody else's or a later version's, and so must not be written. */
bool certificate_secret_read(Json secret, CertificateSet *set, GError **error);

/* Fills a new Secret, or a merge patch for one. */
void certificate_secret_write(const CertificateSet *set, bool is_patch, cJSON *secret);
