#include "handlers/base/memory_budget.h"
#include "handlers/objects/node.h"
#include "tests/unit/unit.h"

static GPtrArray *accounts_new(void) { return g_ptr_array_new_with_free_func((GDestroyNotify)memory_account_unref); }

static MemoryAccount *add_account(GPtrArray *accounts, MemoryBudget *budget, size_t bytes) {
    MemoryAccount *account = memory_account_new(budget);
    memory_account_charge(account, bytes);
    g_ptr_array_add(accounts, account);
    return account;
}

TEST(view_is_paid_for_until_its_last_reference_goes) {
    MemoryBudget budget = {0};
    MemoryAccount *account = memory_account_new(&budget);
    Node *node = unit_view(node_parse, KIND_NODE, "{'metadata':{'name':'%01000d'}}", 0);
    object_charge(node, account);
    memory_account_unref(account);
    object_unref(object_ref(node));
    CU_ASSERT(budget.spent > 1000 && budget.spent < 2000);
    object_unref(node);
    CU_ASSERT_EQUAL(budget.spent, 0);
}

TEST(greediest_are_refused_until_the_largest_shoot_would_fit) {
    MemoryBudget budget = {0};
    g_autoptr(GPtrArray) accounts = accounts_new();
    const size_t sizes[] = {1, 9, 10, 2, 8, 7, 6};
    for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++)
        add_account(accounts, &budget, sizes[i] * MIB);
    for (int again = 0; again < 2; again++) { /* before they have given anything back */
        memory_budget_refuse_greediest(accounts);
        EACH (const MemoryAccount, account, accounts)
            CU_ASSERT_EQUAL(account->is_refused, account->bytes >= 9 * MIB);
    }
}

TEST(shoots_that_grow_in_any_order_stay_within_the_budget_and_leave_room_for_a_small_one) {
    g_autoptr(GRand) dice = g_rand_new_with_seed(1);
    for (int round = 0; round < 50; round++) {
        MemoryBudget budget = {0};
        g_autoptr(GPtrArray) accounts = accounts_new();
        const MemoryAccount *small = add_account(accounts, &budget, 64 * KIB);
        for (int count = g_rand_int_range(dice, 1, 64); count > 0; count--)
            add_account(accounts, &budget, 0);
        for (int step = 0; step < 5000; step++) {
            MemoryAccount *account = accounts->pdata[g_rand_int_range(dice, 1, (int)accounts->len)];
            memory_account_charge(account, (size_t)g_rand_int_range(dice, 1, 256) * KIB);
            if (memory_account_fault(account))
                memory_account_refund(account, account->bytes);
            CU_ASSERT_FATAL(budget.spent <= 48 * MIB && account->bytes <= 16 * MIB && !memory_account_fault(small));
        }
    }
}
