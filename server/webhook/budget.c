#include "server/webhook/budget.h"

#include <malloc.h>

#define LARGE_CLAIMS_LIMIT (80 * MIB) /* eleven reviews of the largest size at once */
#define BUDGET (96 * MIB)             /* leaves 32 of 128 MiB for the rest of the process */
#define TRIM_AFTER (4 * MIB)

static bool spend(Budget *budget, size_t bytes, size_t limit) {
    size_t spent = budget->spent;
    do {
        if (spent + bytes > limit)
            return false;
    } while (!atomic_compare_exchange_weak(&budget->spent, &spent, spent + bytes));
    if (spent + bytes > budget->peak)
        budget->peak = spent + bytes;
    return true;
}

/* Small blocks stay in the heap when they are freed, while the next claim may be mapped beside it. */
static void refund(Budget *budget, size_t bytes) {
    size_t spent = atomic_fetch_sub(&budget->spent, bytes) - bytes;
    if (budget->peak > spent + TRIM_AFTER) {
        budget->peak = spent;
        malloc_trim(0);
    }
}

bool claim_resize(Claim *claim, size_t bytes) {
    if (bytes < claim->bytes)
        refund(claim->budget, claim->bytes - bytes);
    else if (!spend(claim->budget, bytes - claim->bytes, bytes > ORDINARY_CLAIM ? LARGE_CLAIMS_LIMIT : G_MAXSIZE))
        return bytes == claim->bytes;
    claim->bytes = bytes;
    return true;
}

bool budget_is_overdrawn(const Budget *budget) { return budget->spent > BUDGET; }
