/* Review -> verdict. */
#pragma once

#include "handlers/admission/verdict.h"
#include "handlers/objects/machine_class.h"

/* What the process has in memory. A review never waits for an API call. */
typedef struct {
    const Policy *policy;
    bool observes;        /* the mode of the review's shoot */
    const char *own_user; /* NULL until it is known */
    bool classes_known;   /* so that a class which is not found is missing */
    gint64 now;
    void *cache;
    MachineClass *(*find_class)(void *cache, const char *namespace, const char *name); /* a reference, or NULL */
    size_t (*count_machines)(void *cache, const char *namespace, const char *class_name);
} AdmissionContext;

void admission_mutate(const Review *review, const AdmissionContext *context, Verdict *verdict);
void admission_validate(const Review *review, const AdmissionContext *context, Verdict *verdict);
