/* Makes a write carry the annotations that it should: oldObject's bookkeeping, with some changes. */
#pragma once

#include "handlers/admission/verdict.h"

/* Zeroed, it changes nothing. It borrows its strings. */
typedef struct {
    struct AnnotationChange {
        const char *key, *value; /* a NULL value removes the annotation */
        bool stays_as_sent;
    } changes[24];
    size_t count;
} Bookkeeping;

void bookkeeping_set(Bookkeeping *bookkeeping, const char *key, const char *value);
void bookkeeping_accept(Bookkeeping *bookkeeping, const char *key); /* leaves it as it was sent */
void bookkeeping_patch(Bookkeeping *bookkeeping, const Review *review, Verdict *verdict);

/* For a write whose content is unchanged. If our patch undoes all the rest too, this puts managedFields
 * back, so that the API server finds nothing to store. Returns the managedFields that stand. */
Json bookkeeping_keep_version(const Review *review, Verdict *verdict);
