/* The memory that a seed's shoots can make us hold, with an account for each. Any thread may use these.
 *
 * An account may hold no more than the budget has left, so what the greedy leave is always enough for the modest. When
 * too little is left for a large shoot, the owner of the accounts refuses the greediest, which then give all back. */
#pragma once

#include <glib.h>
#include <stdatomic.h>
#include <stdbool.h>

#define KIB ((size_t)1024)
#define MIB (1024 * KIB)

#define SHOOTS_BUDGET (48 * MIB)   /* docs/security.md adds it to the rest of the process */
#define MAX_SHOOT_BYTES (16 * MIB) /* 10,000 Nodes with long names, twice over in a relist, and a page of them */

/* Zeroed, nothing is spent. */
typedef struct {
    atomic_size_t spent;
} MemoryBudget;

/* Reference-counted. */
typedef struct {
    gatomicrefcount references;
    MemoryBudget *budget;
    atomic_size_t bytes;
    atomic_bool is_refused;
} MemoryAccount;

MemoryAccount *memory_account_new(MemoryBudget *budget); /* which must outlive it */
MemoryAccount *memory_account_ref(MemoryAccount *account);
void memory_account_unref(MemoryAccount *account);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MemoryAccount, memory_account_unref)

/* A charge always succeeds. Whoever could go on growing asks memory_account_fault next. */
void memory_account_charge(MemoryAccount *account, size_t bytes);
void memory_account_refund(MemoryAccount *account, size_t bytes);

/* Why it may hold no more, or NULL. A NULL account has no limit. */
const char *memory_account_fault(const MemoryAccount *account);

static inline bool memory_account_is_refused(const MemoryAccount *account) { return account && account->is_refused; }

/* Refuses the largest of a budget's `accounts`, until the rest leave room for the largest shoot that is allowed. */
void memory_budget_refuse_greediest(GPtrArray *accounts);

/* A buffer's part of an account, which is borrowed and may be NULL. Only one thread uses it. */
typedef struct {
    MemoryAccount *account;
    size_t bytes;
} MemoryCharge;

void memory_charge_resize(MemoryCharge *charge, size_t bytes);
