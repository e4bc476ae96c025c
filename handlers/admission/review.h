/* An AdmissionReview v1 request, as slices of its body. */
#pragma once

#include "handlers/objects/object.h"

/* Two objects of 3 MiB, the most that the API server takes, and the envelope. */
#define REVIEW_MAX_BYTES ((size_t)7 * 1024 * 1024)

typedef enum { REVIEW_MACHINE, REVIEW_MACHINE_CLASS, REVIEW_NODE, REVIEW_OTHER } ReviewKind;
typedef enum { OPERATION_CREATE, OPERATION_UPDATE, OPERATION_DELETE, OPERATION_CONNECT } Operation;

/* All slices are absent when the request has no such object. */
typedef struct {
    Json root, spec;
    Metadata metadata;
} ReviewObject;

typedef struct {
    JsonIndex index;
    Json uid, namespace, user, field_manager;
    ReviewKind kind; /* REVIEW_OTHER for a subresource too */
    Operation operation;
    bool dry_run;
    ReviewObject object, old;
} Review;

/* Fails, naming the cause, unless `body` is exactly one AdmissionReview. The review borrows `body`. */
bool review_parse(Review *review, const char *body, size_t length, GError **error);

const char *review_kind_name(ReviewKind kind);

/* "Kind/namespace/name", for the log. The caller frees it. */
char *review_subject(const Review *review);

Json review_annotation(const ReviewObject *object, const char *key);
Json review_new_annotation(const Review *review, const char *key); /* absent unless this write sets or changes it */
bool review_user_matches(const Review *review, const char *const *globs);

bool review_removes_mcm_finalizer(const Review *review);
bool review_names_vm(const ReviewObject *machine); /* it has a providerID */

/* A new Machine that already has a VM. */
bool review_restores_machine(const Review *review);
