#include "certs/secret.h"

#include "handlers/objects/stamp.h"

#include <string.h>

#define FORMAT 1

static const struct {
    const char *key;
    size_t offset;
} fields[] = {
    {"tls.crt", offsetof(CertificateSet, serving.certificate)},
    {"tls.key", offsetof(CertificateSet, serving.key)},
    {"ca.crt", offsetof(CertificateSet, bundle)},
    {"issuer.crt", offsetof(CertificateSet, ca.certificate)},
    {"issuer.key", offsetof(CertificateSet, ca.key)},
    {"next-issuer.crt", offsetof(CertificateSet, next_ca.certificate)},
    {"next-issuer.key", offsetof(CertificateSet, next_ca.key)},
};

bool certificate_secret_read(Json secret, CertificateSet *set, GError **error) {
    Json data = json_get(secret, "data");
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++) {
        g_autofree char *encoded = json_string(json_get(data, fields[i].key));
        g_autofree char *text = text_from_base64(encoded);
        G_STRUCT_MEMBER(char *, set, (glong)fields[i].offset) = *text ? g_steal_pointer(&text) : NULL;
    }
    gint64 format = stamp_from_json(json_at(secret, "metadata", "annotations", ANNOTATION_FORMAT));
    if (format > FORMAT)
        return fail(error, "it has a newer format than this version writes, so it is served but not renewed");
    if (!format && set->serving.certificate && !set->ca.key)
        return fail(error, "it was not issued by mcm-keeper, so it is served but not renewed; use --cert-dir for it");
    return true;
}

void certificate_secret_write(const CertificateSet *set, bool is_patch, cJSON *secret) {
    json_set_text(secret, G_STRINGIFY(FORMAT), "metadata", "annotations", ANNOTATION_FORMAT);
    if (!is_patch)
        json_set_text(secret, "kubernetes.io/tls", "type");
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++) {
        const char *text = G_STRUCT_MEMBER(const char *, set, (glong)fields[i].offset);
        g_autofree char *encoded = text ? g_base64_encode((const guchar *)text, strlen(text)) : NULL;
        if (encoded || is_patch)
            json_set(secret, encoded ? cJSON_CreateString(encoded) : cJSON_CreateNull(), "data", fields[i].key);
    }
}
