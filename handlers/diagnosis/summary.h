/* Sums up the Machines that have the same reason and cause. */
#pragma once

#include "handlers/diagnosis/finding.h"

/* A Machine with what is known of it. All is borrowed. */
typedef struct {
    const Machine *machine;
    const Node *node;       /* NULL when there is none to be seen */
    const Finding *finding; /* NULL for none. One for a hold of the loop's may have no more than its reason */
} Examined;

static inline Reason examined_reason(const Examined *one) {
    return one->finding ? one->finding->plan.reason : REASON_SETTLED;
}

typedef struct {
    Reason reason;
    char *cause;        /* for one Machine, its own message; "" when none is known */
    GPtrArray *members; /* of Examined, borrowed */
} Summary;

/* Of Summary, the largest first. Each of `examined` has a finding. */
GPtrArray *summaries_of(GPtrArray *examined);
