#include "handlers/journal/entries.h"
#include "handlers/journal/merge.h"
#include "server/controllers/journal/buffer.h"
#include "tests/unit/unit.h"

#include <stdio.h>

typedef enum {
    DELETING = 1,
    WAS_DELETING = 2,
    HAS_SET = 4,
    NEWER_SET = 8,
    SET_DELETED = 16,
    MIGRATING = 32,
    MARKED = 64,    /* by the autoscaler */
    WATCH_GAP = 128 /* MCM has worked on the deletion, or finished it, before we saw it begin */
} Circumstance;

static Machine *new_machine(const char *phase, const char *operation, bool is_deleting) {
    return unit_view(machine_parse, KIND_MACHINE,
                     "{'metadata':{'name':'m','uid':'u','deletionTimestamp':'%s','finalizers':['" FINALIZER_MCM "']},"
                     "'status':{'currentStatus':"
                     "{'phase':'%s'},'lastOperation':{'type':'%s','state':'%s','description':'It broke'},'conditions':"
                     "[{'type':'Ready','status':'False','reason':'Down'},{'type':'DiskPressure','status':'True'}]}}",
                     is_deleting ? time_format(NOW).text : "", phase, operation, *operation ? "Failed" : "");
}

static const struct {
    const char *expected, *phase, *operation;
    unsigned circumstances;
    int others; /* in a set of 2 */
    bool is_failure;
} ENDS[] = {
    {"FailedToStart", "Failed", "Create", DELETING | HAS_SET | NEWER_SET, 2, true},
    {"Unhealthy", "Failed", "HealthCheck", DELETING | HAS_SET, 1, true},
    {"RolledOut", "Running", "", DELETING | HAS_SET | NEWER_SET, 2, false},
    {"ScaledDown", "Running", "", DELETING | HAS_SET, 2, false},
    {"ScaledDown", "CrashLoopBackOff", "Create", DELETING | HAS_SET, 2, true},
    {"ScaledDown", "Running", "", DELETING | HAS_SET | MARKED, 1, false},
    {"PoolDeleted", "Running", "", DELETING | HAS_SET | SET_DELETED, 2, false},
    {"Migrated", "Running", "", MIGRATING, 0, false},
    {"Deleted", "Running", "", DELETING | HAS_SET, 1, false},
    {"Deleted", "Running", "", DELETING | HAS_SET | NEWER_SET, 1, false},
    {"Deleted", "Running", "", DELETING | MIGRATING, 0, false},
    {"Deleted", "Running", "", DELETING | WATCH_GAP | HAS_SET, 2, false},
    {"Deleted", "Running", "", WATCH_GAP | HAS_SET | NEWER_SET, 2, false},
    {"Unhealthy", "Failed", "HealthCheck", WATCH_GAP | HAS_SET, 2, true},
    {"Deleted", "Unknown", "", DELETING, 0, true},
    {"Deleted", "Terminating", "", WAS_DELETING | HAS_SET | NEWER_SET, 2, false}, /* its beginning was not seen */
};

TEST(end_of_a_machine_gets_only_a_cause_that_is_known) {
    for (size_t i = 0; i < G_N_ELEMENTS(ENDS); i++) {
        unsigned is = ENDS[i].circumstances;
        g_autoptr(Machine) old = new_machine(ENDS[i].phase, ENDS[i].operation, is & WAS_DELETING);
        const char *phase = is & WATCH_GAP ? "Terminating" : ENDS[i].phase;
        g_autoptr(Machine) now =
            is & DELETING ? new_machine(phase, is & WATCH_GAP ? "" : ENDS[i].operation, true) : NULL;
        if (now && is & MARKED)
            now->marked_for_deletion_at = NOW;
        MachineGroup set = {.meta.deleted_at = is & SET_DELETED ? NOW : 0, .deployment = "pool", .replicas = 2};
        JournalEntry *entry =
            journal_entry_of_end(&(EndFacts){old, now, is & HAS_SET ? &set : NULL, .others_in_set = ENDS[i].others,
                                             .has_newer_set = is & NEWER_SET, .is_migrating = is & MIGRATING, NOW});
        g_autofree char *reason = journal_entry_text(entry, "reason");
        bool holds = g_str_equal(reason, ENDS[i].expected) && entry->is_failure == ENDS[i].is_failure;
        if (!holds)
            printf("\nrow %zu gives %s\n", i, entry->line);
        CU_ASSERT(holds && journal_concerns(old, now) && *journal_explain_end(reason));
        journal_entry_free(entry);
    }
}

TEST(what_mcm_has_overwritten_stands_however_often_entries_are_merged) {
    g_autoptr(Machine) failed = new_machine("Failed", "HealthCheck", false);
    g_autoptr(Machine) deleting = new_machine("Terminating", "", true);
    g_autoptr(Machine) failing = new_machine("Terminating", "Delete", true);
    g_autoptr(GPtrArray) noted = journal_entries_new(), journal = journal_entries_new();
    g_ptr_array_add(noted, journal_entry_of_end(&(EndFacts){failed, deleting, .time = NOW}));
    g_ptr_array_add(noted, journal_entry_of_end(&(EndFacts){deleting, failing, .time = NOW + MINUTE}));
    g_ptr_array_add(noted, journal_entry_of_action(
                               &(ActionFacts){&failed->meta, "Machine", "", REASON_REPOINTED, "Done", NOW + HOUR}));
    g_ptr_array_add(noted, journal_entry_of_end(&(EndFacts){failing, .time = NOW + DAY}));
    for (int round = 0; round < 2; round++) {
        journal_merge(journal, noted);
        CU_ASSERT_FATAL(journal->len == 2);
        CU_ASSERT_STRING_EQUAL(
            ((JournalEntry *)journal->pdata[1])->line,
            "{\"type\":\"machine\",\"time\":\"2030-01-02T00:00:00Z\",\"name\":\"m\",\"uid\":\"u\",\"reason\":"
            "\"Unhealthy\","
            "\"deleted\":\"2030-01-01T00:00:00Z\",\"phase\":\"Failed\",\"conditions\":\"Ready=False (Down), "
            "DiskPressure=True\",\"error\":\"It broke\",\"failure\":true,\"deletionError\":\"It broke\","
            "\"gone\":\"2030-01-02T00:00:00Z\"}");
    }
    CU_ASSERT(!journal_concerns(failing, failing));
}

TEST(every_step_that_has_an_event_is_taken_and_a_stamp_is_not) {
    for (Reason reason = 0; reason < REASON_COUNT; reason++)
        CU_ASSERT(reason_severity(reason) == SEVERITY_QUIET || journal_takes_step(reason));
    CU_ASSERT(!journal_takes_step(REASON_STAMPED));
}

TEST(entry_that_repeats_a_key_keeps_its_identity_when_it_is_merged) {
    Journal stored = {.lines = "{\"type\":\"machine\",\"time\":\"2030-01-01T00:00:00Z\",\"name\":\"m\","
                               "\"uid\":\"first\",\"uid\":\"second\"}"};
    guint damaged;
    g_autoptr(GPtrArray) entries = journal_entries(&stored, &damaged), same = journal_entries(&stored, &damaged);
    journal_merge(entries, same);
    g_autofree char *uid = journal_entry_text(entries->pdata[0], "uid");
    CU_ASSERT(entries->len == 1 && g_str_equal(uid, "first"));
}

static JournalEntry *new_action(bool is_failure, gint64 time) {
    Object about = {.kind = KIND_MACHINE, .name = "m", .uid = "u"};
    Reason reason = is_failure ? REASON_RELEASED : REASON_CORDONED;
    return journal_entry_of_action(&(ActionFacts){&about, "Machine", "pool", reason, "Done", time});
}

TEST(failures_outlast_routine_entries_within_any_limit) {
    g_autoptr(GRand) dice = g_rand_new_with_seed(1);
    for (int round = 0; round < 200; round++) {
        g_autoptr(GPtrArray) entries = journal_entries_new();
        gint64 oldest = NOW + g_rand_int_range(dice, 0, 20) * SECOND;
        guint failures = 0, kept_failures = 0, current = 0;
        for (gint64 time = NOW; time < NOW + 50 * SECOND; time += SECOND) {
            bool is_failure = g_rand_boolean(dice);
            g_ptr_array_add(entries, new_action(is_failure, time));
            failures += is_failure && time >= oldest;
            current += time >= oldest;
        }
        size_t limit = (size_t)g_rand_int_range(dice, 0, 9000), size = journal_trim(entries, oldest, limit), sum = 0;
        EACH (const JournalEntry, entry, entries) {
            CU_ASSERT(entry->time >= oldest);
            kept_failures += entry->is_failure;
            sum += journal_entry_size(entry);
        }
        CU_ASSERT(sum == size && size <= limit && (entries->len == current || size + 200 > limit));
        CU_ASSERT(kept_failures == failures || kept_failures == entries->len);
    }
}

TEST(namespace_that_floods_the_buffer_loses_only_its_own_entries) {
    JournalBuffer buffer = {0};
    CU_ASSERT(journal_buffer_add(&buffer, "quiet", new_action(false, NOW)));
    for (gint64 i = 0; i < 30000; i++)
        journal_buffer_add(&buffer, "loud", new_action(true, NOW + i * SECOND));
    journal_buffer_add(&buffer, "third", new_action(false, NOW));
    CU_ASSERT(buffer.size <= MAX_BUFFERED);
    JournalBatch quiet = journal_buffer_begin(&buffer, "quiet", 1), loud = journal_buffer_begin(&buffer, "loud", 1);
    CU_ASSERT(quiet.entries->len == 1 && !quiet.dropped && loud.dropped && loud.entries->len + loud.dropped == 30000);
    CU_ASSERT(journal_buffer_begin(&buffer, "third", 1).wait > 0);
    CU_ASSERT(!journal_buffer_end(&buffer, "quiet", &quiet, true, 11));
    CU_ASSERT(journal_buffer_end(&buffer, "loud", &loud, false, 11));
    CU_ASSERT(journal_buffer_begin(&buffer, "loud", 2).wait == 9 && buffer.size <= MAX_JOURNAL + KIB);
    JournalBatch again = journal_buffer_begin(&buffer, "loud", 11);
    CU_ASSERT(again.entries->len + again.dropped == 30000);
    journal_buffer_end(&buffer, "loud", &again, true, 21);
    journal_buffer_clear(&buffer);
}
