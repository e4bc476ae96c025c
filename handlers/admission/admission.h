/* Review -> verdict. */
#pragma once

#include "handlers/admission/verdict.h"
#include "handlers/objects/machine_class.h"

/* What the process has in memory. A review never waits for an API call. */
typedef struct {
    const Policy *policy;
    const char *own_user; /* NULL until it is known */
    bool classes_known;   /* so that a class which is not found is missing */
    gint64 now;
    void *cache;
    MachineClass *(*find_class)(void *cache, const char *namespace, const char *name); /* a reference, or NULL */
    size_t (*count_machines)(void *cache, const char *namespace, const char *class_name);
} Knowledge;

void admission_mutate(const Review *review, const Knowledge *knowledge, Verdict *verdict);
void admission_validate(const Review *review, const Knowledge *knowledge, Verdict *verdict);
