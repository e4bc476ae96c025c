#include "handlers/objects/hash.h"

#include <openssl/evp.h>
#include <openssl/sha.h>

static void require(int succeeded) {
    if (!succeeded)
        g_error("OpenSSL cannot compute SHA-256");
}

Hasher *hash_begin(void) {
    Hasher *hasher = EVP_MD_CTX_new();
    require(hasher && EVP_DigestInit(hasher, EVP_sha256()));
    return hasher;
}

void hash_add(Hasher *hasher, const char *text, size_t length) { require(EVP_DigestUpdate(hasher, text, length)); }

Hash hash_end(Hasher *hasher) {
    guchar sum[SHA256_DIGEST_LENGTH];
    require(EVP_DigestFinal(hasher, sum, NULL));
    EVP_MD_CTX_free(hasher);
    Hash hash;
    for (size_t i = 0; i < sizeof sum; i++)
        g_snprintf(hash.hex + 2 * i, 3, "%02x", sum[i]);
    return hash;
}

Hash hash_of(const char *text, size_t length) {
    Hasher *hasher = hash_begin();
    hash_add(hasher, text, length);
    return hash_end(hasher);
}
