#include "handlers/objects/hash.h"

#include <openssl/sha.h>

Hash hash_of(const char *text, size_t length) {
    guchar sum[SHA256_DIGEST_LENGTH];
    Hash hash;
    if (!SHA256((const guchar *)text, length, sum))
        g_error("OpenSSL cannot compute SHA-256");
    for (size_t i = 0; i < sizeof sum; i++)
        g_snprintf(hash.hex + 2 * i, 3, "%02x", sum[i]);
    return hash;
}
