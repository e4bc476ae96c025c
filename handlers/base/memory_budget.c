#include "handlers/base/memory_budget.h"

#include "handlers/base/containers.h"

MemoryAccount *memory_account_new(MemoryBudget *budget) {
    MemoryAccount *account = NEW(MemoryAccount, .budget = budget);
    g_atomic_ref_count_init(&account->references);
    return account;
}

MemoryAccount *memory_account_ref(MemoryAccount *account) {
    g_atomic_ref_count_inc(&account->references);
    return account;
}

void memory_account_unref(MemoryAccount *account) {
    if (g_atomic_ref_count_dec(&account->references))
        g_free(account);
}

void memory_account_charge(MemoryAccount *account, size_t bytes) {
    account->bytes += bytes;
    account->budget->spent += bytes;
}

void memory_account_refund(MemoryAccount *account, size_t bytes) {
    account->bytes -= bytes;
    account->budget->spent -= bytes;
}

const char *memory_account_fault(const MemoryAccount *account) {
    if (!account)
        return NULL;
    size_t bytes = account->bytes;
    if (bytes > MAX_SHOOT_BYTES)
        return "the shoot's objects take more memory than its limit of 16 MiB";
    if (account->is_refused || account->budget->spent + bytes > SHOOTS_BUDGET)
        return "the 48 MiB of memory for all shoots' objects are running out, and this shoot is among the largest";
    return NULL;
}

/* NULL while there is room, once those that are refused already have given theirs back. */
static MemoryAccount *find_next_to_refuse(GPtrArray *accounts) {
    MemoryAccount *greediest = NULL;
    size_t staying = 0;
    EACH (MemoryAccount, account, accounts) {
        if (account->is_refused)
            continue;
        staying += account->bytes;
        if (!greediest || account->bytes > greediest->bytes)
            greediest = account;
    }
    return staying + MAX_SHOOT_BYTES > SHOOTS_BUDGET ? greediest : NULL;
}

void memory_budget_refuse_greediest(GPtrArray *accounts) {
    for (MemoryAccount *greediest; (greediest = find_next_to_refuse(accounts));)
        greediest->is_refused = true;
}

void memory_charge_resize(MemoryCharge *charge, size_t bytes) {
    if (charge->account && bytes > charge->bytes)
        memory_account_charge(charge->account, bytes - charge->bytes);
    else if (charge->account)
        memory_account_refund(charge->account, charge->bytes - bytes);
    charge->bytes = bytes;
}
