#include "handlers/objects/class_secrets.h"

static bool has_name(Json reference) { return json_has_text(json_get(reference, "name")); }

/* MCM caches the Secrets of its own namespace alone, and does not default an empty one. */
static bool is_in_sight(Json reference, const char *class_namespace) {
    return has_name(reference) && json_is(json_get(reference, "namespace"), class_namespace);
}

bool class_secrets_is_out_of_sight(Json class, const char *field, const char *class_namespace) {
    Json reference = json_get(class, field);
    return has_name(reference) && !is_in_sight(reference, class_namespace);
}

/* MCM merges what it finds and skips the rest. Credentials therefore never came from a reference out of its sight. */
ClassSecrets class_secrets_of(const char *content, const char *class_namespace) {
    Json secret, credentials;
    json_pick(json_trusted(content), {"secretRef", &secret}, {"credentialsSecretRef", &credentials});
    if (!is_in_sight(credentials, class_namespace))
        credentials = secret;
    if (!is_in_sight(credentials, class_namespace))
        return (ClassSecrets){0};
    ClassSecrets secrets = {.credentials = json_string(json_get(credentials, "name"))};
    if (has_name(secret)) {
        secrets.user_data = json_string(json_get(secret, "name"));
        secrets.user_data_is_out_of_sight = !is_in_sight(secret, class_namespace);
    }
    return secrets;
}

void class_secrets_clear(ClassSecrets *secrets) {
    g_free(secrets->credentials);
    g_free(secrets->user_data);
    *secrets = (ClassSecrets){0};
}
