#include "server/shoots/mcm_liveness.h"
#include "tests/unit/unit.h"

static Sleeper poller;

#define MCM(variable)                                                                                                  \
    __attribute__((cleanup(mcm_liveness_clear)))                                                                       \
    McmLiveness variable = {"shoot", "machine-controller", .poller = &poller}

/* Returns how many Machines have news. */
static guint observe(McmLiveness *mcm, gint64 second, Lease draft) {
    g_autoptr(Lease) lease = g_memdup2(&draft, sizeof draft);
    g_atomic_ref_count_init(&lease->meta.references);
    g_autoptr(GPtrArray) affected =
        mcm_liveness_observe(mcm, &(LeaseRead){lease, NULL, second * SECOND, second * SECOND + 1, NOW, NOW});
    return affected->len;
}

static guint read_at(McmLiveness *mcm, gint64 second, gint64 renew_time) {
    return observe(mcm, second, (Lease){.renew_time = renew_time, .duration = 15 * SECOND});
}

static McmState ask(McmLiveness *mcm, const char *machine, gint64 second) {
    return mcm_liveness_ask(mcm, machine, second * SECOND).state;
}

static bool has_been_silent(McmLiveness *mcm) { return mcm_liveness_ask(mcm, "a", 0).silent_at == NOW; }

TEST(one_reading_proves_nothing_whatever_its_time_says) {
    MCM(mcm);
    ask(&mcm, "a", 100);
    read_at(&mcm, 100, NOW + DAY);
    CU_ASSERT_EQUAL(ask(&mcm, "a", 100), MCM_UNPROVEN);
}

TEST(renewal_counts_only_for_orphans_seen_before_it_and_only_for_a_duration) {
    MCM(mcm);
    ask(&mcm, "a", 100);
    read_at(&mcm, 100, 7);
    ask(&mcm, "b", 101);
    read_at(&mcm, 102, 5); /* its clock may even run backwards */
    CU_ASSERT_EQUAL(ask(&mcm, "a", 102), MCM_ALIVE);
    CU_ASSERT_EQUAL(ask(&mcm, "b", 102), MCM_UNPROVEN);
    CU_ASSERT_EQUAL(ask(&mcm, "a", 115), MCM_UNPROVEN);
}

TEST(change_seen_after_a_long_gap_proves_neither_life_nor_silence) {
    MCM(mcm);
    ask(&mcm, "a", 100);
    read_at(&mcm, 100, 1);
    read_at(&mcm, 200, 2);
    CU_ASSERT_EQUAL(ask(&mcm, "a", 200), MCM_UNPROVEN);
    CU_ASSERT_FALSE(has_been_silent(&mcm));
}

TEST(silence_takes_a_whole_duration) {
    MCM(mcm);
    ask(&mcm, "a", 100);
    read_at(&mcm, 100, 1);
    read_at(&mcm, 115, 1);
    CU_ASSERT_FALSE(has_been_silent(&mcm));
    read_at(&mcm, 116, 1);
    CU_ASSERT(has_been_silent(&mcm) && ask(&mcm, "a", 116) == MCM_DOWN);
}

TEST(command_has_a_shorter_timeout) {
    MCM(mcm);
    mcm.timeout = 5 * SECOND;
    read_at(&mcm, 100, 1);
    read_at(&mcm, 105, 1);
    CU_ASSERT_EQUAL(mcm_liveness_state(&mcm), MCM_UNPROVEN);
    read_at(&mcm, 106, 1);
    CU_ASSERT_EQUAL(mcm_liveness_state(&mcm), MCM_DOWN);
    read_at(&mcm, 107, 2);
    CU_ASSERT_EQUAL(mcm_liveness_state(&mcm), MCM_ALIVE);
}

TEST(giving_the_lease_up_is_not_a_renewal) {
    MCM(mcm);
    ask(&mcm, "a", 100);
    read_at(&mcm, 100, 1);
    observe(&mcm, 102, (Lease){.renew_time = 2, .duration = SECOND, .released = true});
    CU_ASSERT_EQUAL(ask(&mcm, "a", 102), MCM_DOWN);
    CU_ASSERT_FALSE(has_been_silent(&mcm)); /* a rolling update of MCM does not restart the grace period */
}

TEST(lease_is_read_quickly_only_while_somebody_waits_for_proof) {
    MCM(mcm);
    CU_ASSERT_EQUAL(mcm_liveness_interval(&mcm), 0);
    CU_ASSERT_EQUAL(ask(&mcm, "a", 100), MCM_UNPROVEN);
    CU_ASSERT(read_at(&mcm, 100, 1) == 0 && mcm_liveness_interval(&mcm) == SECOND);
    CU_ASSERT(read_at(&mcm, 101, 2) == 1 && mcm_liveness_interval(&mcm) == 5 * SECOND);
    CU_ASSERT(read_at(&mcm, 106, 3) == 0 && ask(&mcm, "a", 107) == MCM_ALIVE);
    CU_ASSERT_EQUAL(ask(&mcm, "b", 107), MCM_UNPROVEN);
    mcm_liveness_demand_proof(&mcm, "a", 107 * SECOND);
    CU_ASSERT_EQUAL(ask(&mcm, "a", 107), MCM_UNPROVEN);
    CU_ASSERT(read_at(&mcm, 122, 3) == 2 && has_been_silent(&mcm));
    mcm_liveness_leave(&mcm, "a");
    mcm_liveness_leave(&mcm, "b");
    CU_ASSERT_EQUAL(mcm_liveness_interval(&mcm), 0);
}

TEST(unsettled_machine_keeps_the_lease_read_but_hears_nothing) {
    MCM(mcm);
    mcm_liveness_set_unsettled(&mcm, "a", true);
    CU_ASSERT_EQUAL(mcm_liveness_interval(&mcm), 5 * SECOND);
    CU_ASSERT(read_at(&mcm, 100, 1) == 0 && read_at(&mcm, 116, 1) == 0 && mcm_liveness_state(&mcm) == MCM_DOWN);
    mcm_liveness_set_unsettled(&mcm, "a", false);
    CU_ASSERT(mcm_liveness_interval(&mcm) == 0 && mcm_liveness_state(&mcm) == MCM_UNPROVEN);
}

static McmState after_one_read(gint64 timeout, gint64 age, gint64 server_clock) {
    MCM(mcm);
    mcm.timeout = timeout;
    g_autoptr(Lease) lease =
        unit_view(lease_parse, KIND_LEASE,
                  "{'metadata':{'managedFields':[{'time':'%s','fieldsV1':{'f:spec':{'f:renewTime':{}}}},"
                  "{'time':'%s','fieldsV1':{'f:metadata':{}}}]},'spec':{'holderIdentity':'a'}}",
                  time_format(NOW - age * SECOND).text, time_format(NOW).text);
    g_ptr_array_unref(mcm_liveness_observe(&mcm, &(LeaseRead){lease, NULL, HOUR, HOUR + 1, NOW + DAY, server_clock}));
    return mcm_liveness_state(&mcm);
}

TEST(command_goes_by_the_servers_clock_when_that_is_clear_and_the_loop_never_does) {
    CU_ASSERT(after_one_read(5 * SECOND, 0, NOW) == MCM_ALIVE && after_one_read(5 * SECOND, 3, NOW) == MCM_ALIVE);
    CU_ASSERT(after_one_read(5 * SECOND, 4, NOW) == MCM_UNPROVEN);
    CU_ASSERT(after_one_read(5 * SECOND, 15, NOW) == MCM_UNPROVEN && after_one_read(5 * SECOND, 16, NOW) == MCM_DOWN);
    CU_ASSERT(after_one_read(5 * SECOND, -60, NOW) == MCM_UNPROVEN && after_one_read(5 * SECOND, 0, 0) == MCM_UNPROVEN);
    CU_ASSERT(after_one_read(0, 0, NOW) == MCM_UNPROVEN && after_one_read(0, 60, NOW) == MCM_UNPROVEN);
}
