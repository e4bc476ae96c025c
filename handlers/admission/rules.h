/* The rules that admission.c chooses from. Each adds to the verdict. */
#pragma once

#include "handlers/admission/admission.h"

typedef void Rule(const Review *review, const AdmissionContext *context, Verdict *verdict);

Rule stamp_machine, stamp_class, guard_cordon;
Rule check_preserve_value, check_our_values, warn_about_machine, warn_about_class, warn_about_typos;

/* The class that the reviewed Machine names: a reference, or NULL. */
MachineClass *admission_find_class(const Review *review, const AdmissionContext *context);

/* `entries` is the managedFields that the patch so far leads to. */
void disown_bookkeeping(const AdmissionContext *context, Json entries, Verdict *verdict);
