/* The model's objects, as cJSON trees. It does not read them with the product's code, which is under test. */
#pragma once

#include "handlers/base/json_build.h"

/* In `format`, ' stands for ". */
cJSON *document_new(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* These take NULL, and give NULL or "" for what is absent. */
cJSON *document_find(const cJSON *document, const char *const *keys);
#define at(document, ...) document_find(document, KEYS(__VA_ARGS__))
const char *document_text(const cJSON *value);
#define text_at(document, ...) document_text(at(document, __VA_ARGS__))
#define name_of(object) text_at(object, "metadata", "name")
#define label_of(object, key) text_at(object, "metadata", "labels", key)
#define annotation_of(object, key) text_at(object, "metadata", "annotations", key)
#define is_deleting(object) (at(object, "metadata", "deletionTimestamp") != NULL)
#define is_cordoned(node) cJSON_IsTrue(at(node, "spec", "unschedulable"))
bool document_has_finalizer(const cJSON *object, const char *finalizer);

void document_put(cJSON *object, const char *key, const cJSON *value); /* a copy; NULL removes the key */
void document_merge(cJSON *target, const cJSON *patch);                /* conditions are merged by their type */
bool document_apply(cJSON *target, const cJSON *operations);           /* a JSON Patch; false if it does not apply */
void document_sort(cJSON *document);                                   /* its keys, as the API server does */
