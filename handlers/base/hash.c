#include "handlers/base/hash.h"

#include <openssl/evp.h>
#include <openssl/sha.h>
#include <string.h>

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
    Hash hash = {""};
    for (size_t i = 0; i < 2 * sizeof sum; i++) /* printf would take longer than the hash */
        hash.hex[i] = "0123456789abcdef"[i % 2 ? sum[i / 2] & 0xf : sum[i / 2] >> 4];
    return hash;
}

Hash hash_of(const char *text, size_t length) {
    Hasher *hasher = hash_begin();
    hash_add(hasher, text, length);
    return hash_end(hasher);
}

Hash hash_of_text(const char *text) { return hash_of(text, strlen(text)); }

Hash hash_from_json(Json string) {
    Hash hash = {""};
    size_t digits = sizeof hash.hex - 1;
    if (json_type(string) == JSON_STRING && string.length == digits + 2 &&
        strspn(string.start + 1, "0123456789abcdef") == digits)
        memcpy(hash.hex, string.start + 1, digits);
    return hash;
}

ShortHash hash_shorten(const char *hex) {
    char digits[2 * sizeof(ShortHash) + 1];
    g_strlcpy(digits, hex, sizeof digits);
    return g_ascii_strtoull(digits, NULL, 16);
}
