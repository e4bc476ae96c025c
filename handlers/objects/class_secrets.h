/* The Secrets that MCM reads for a class. */
#pragma once

#include "handlers/base/json.h"

/* A name is NULL when the class has no such Secret. With one Secret for both, the names are equal. */
typedef struct {
    char *credentials, *user_data;
    bool user_data_is_out_of_sight; /* it is referred to in a way that MCM never resolves */
} ClassSecrets;

ClassSecrets class_secrets_of(const char *content, const char *class_namespace);

/* Whether the class has that reference, "secretRef" or "credentialsSecretRef", in a form that MCM never resolves. */
bool class_secrets_is_out_of_sight(Json class, const char *field, const char *class_namespace);

void class_secrets_clear(ClassSecrets *secrets);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ClassSecrets, class_secrets_clear)
