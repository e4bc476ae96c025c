/* The parts of a Shoot that keep count and time. */
#include "server/shoots/shoot.h"
#include "tests/unit/unit.h"

static guint observe(Interlock *interlock, gint64 second, gint64 renew_time) {
    LeaseReading reading = {&(Lease){.renew_time = renew_time, .duration = 15 * SECOND}, NULL, second * SECOND,
                            second * SECOND, NOW};
    g_autoptr(GPtrArray) affected = interlock_observe(interlock, &reading);
    return affected->len;
}

TEST(lease_is_read_quickly_only_while_somebody_waits_for_proof) {
    Interlock interlock = {0};
    CU_ASSERT_EQUAL(interlock_interval(&interlock), 0);
    CU_ASSERT_EQUAL(interlock_ask(&interlock, "a", 100 * SECOND).state, MCM_UNPROVEN);
    CU_ASSERT(observe(&interlock, 100, 1) == 0 && interlock_interval(&interlock) == SECOND);
    CU_ASSERT(observe(&interlock, 101, 2) == 1 && interlock_interval(&interlock) == 5 * SECOND);
    CU_ASSERT(observe(&interlock, 106, 3) == 0 && interlock_ask(&interlock, "a", 107 * SECOND).state == MCM_ALIVE);
    CU_ASSERT_EQUAL(interlock_ask(&interlock, "b", 107 * SECOND).state, MCM_UNPROVEN);
    interlock_demand_proof(&interlock, "a", 107 * SECOND);
    CU_ASSERT_EQUAL(interlock_ask(&interlock, "a", 107 * SECOND).state, MCM_UNPROVEN);
    CU_ASSERT(observe(&interlock, 121, 3) == 2 && interlock_ask(&interlock, "a", 121 * SECOND).silent_at == NOW);
    interlock_leave(&interlock, "a");
    interlock_leave(&interlock, "b");
    CU_ASSERT_EQUAL(interlock_interval(&interlock), 0);
}

static bool takes(Tickets *tickets, const char *namespace, const char *uid, gint64 now) {
    Policy policy = {.orphan_release_limit = 2, .orphan_release_limit_total = 3};
    return tickets_take(tickets, &(Machine){.meta = {.namespace = namespace, .uid = uid}}, &policy, now);
}

TEST(tickets_count_records_and_releases_under_way_for_an_hour) {
    g_auto(Tickets) tickets = {0};
    tickets_note_record(
        &tickets,
        &(Record){.machine_uid = "old", .machine_namespace = "a", .trigger = TRIGGER_AUTOMATIC, .time = NOW - HOUR},
        NOW);
    tickets_note_record(
        &tickets,
        &(Record){.machine_uid = "manual", .machine_namespace = "a", .trigger = TRIGGER_OPERATOR, .time = NOW}, NOW);
    tickets_note_record(
        &tickets,
        &(Record){.machine_uid = "1", .machine_namespace = "a", .trigger = TRIGGER_AUTOMATIC, .time = NOW - MINUTE},
        NOW);
    CU_ASSERT(takes(&tickets, "a", "2", NOW) && takes(&tickets, "a", "2", NOW) && !takes(&tickets, "a", "3", NOW));
    CU_ASSERT(takes(&tickets, "b", "4", NOW) && !takes(&tickets, "b", "5", NOW));
    CU_ASSERT(tickets_return(&tickets, "4") && takes(&tickets, "b", "5", NOW));
    CU_ASSERT(!takes(&tickets, "a", "3", NOW + 58 * MINUTE) && takes(&tickets, "a", "3", NOW + 59 * MINUTE));
}

TEST(target_that_does_not_answer_is_tried_by_one_at_a_time) {
    Breaker breaker = {0};
    g_autoptr(GError) silence = g_error_new_literal(KUBE_ERROR, KUBE_ERROR_TRANSPORT, "no answer");
    g_autoptr(GError) refusal = g_error_new_literal(KUBE_ERROR, KUBE_ERROR_REFUSED, "forbidden");
    breaker_report(&breaker, silence, NOW);
    CU_ASSERT(breaker_admit(&breaker, NOW, NULL));
    breaker_report(&breaker, silence, NOW);
    CU_ASSERT_FALSE(breaker_admit(&breaker, NOW + SECOND, NULL));
    CU_ASSERT(breaker_admit(&breaker, NOW + MINUTE, NULL) && !breaker_admit(&breaker, NOW + MINUTE, NULL));
    breaker_report(&breaker, refusal, NOW + MINUTE);
    CU_ASSERT(breaker_admit(&breaker, NOW + MINUTE, NULL));
}
