/* The memory of one listener: its connections, their bodies, the work on them, and answers that are not sent yet.
 *
 * A large claim is refused when the budget runs short. An ordinary one never is, so that large ones cannot starve
 * the API server's everyday reviews; it overdraws the budget, and the listener then ends its stalest connection. */
#pragma once

#include "handlers/base/memory_budget.h"

#define CONNECTION_COST (88 * KIB) /* measured: a thread's stack, a TLS session and libmicrohttpd's buffers */
#define ORDINARY_CLAIM (96 * KIB)  /* a body of 64 KiB and the work on it */

/* Zeroed, nothing is spent. */
typedef struct {
    atomic_size_t spent, peak; /* the peak since the heap was last trimmed */
} Budget;

/* One holder's part of a budget. Only one thread uses it. */
typedef struct {
    Budget *budget;
    size_t bytes;
} Claim;

/* False, with the claim as it was, when the budget has no room. Shrinking always succeeds. */
bool claim_resize(Claim *claim, size_t bytes);

bool budget_is_overdrawn(const Budget *budget);
