#pragma once

#include "handlers/admission/verdict.h"

/* For an uncordon that is undone: gives the field back to those who had it in the old Node's managedFields. */
void cordon_owners_restore(const Review *review, Verdict *verdict);
