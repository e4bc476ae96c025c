#include "handlers/class/class.h"
#include "handlers/class/revisions.h"
#include "handlers/class/rollback.h"
#include "handlers/objects/changes.h"
#include "tests/unit/unit.h"

#include <string.h>

/* A content is a letter, and "a1b2" is a at second 1, then b at second 2. A capital is known only from its snapshot,
 * or among the pending is not what the class has now. They are numbered from `first`. */
static GArray *list_of(const char *spelling, gint64 first) {
    GArray *revisions = revisions_new();
    for (const char *at = spelling; *at; at += 2) {
        Revision revision = {.number = first ? first + revisions->len : 0, .time = NOW + (at[1] - '0') * SECOND};
        revision.source = g_ascii_isupper(*at) ? SOURCE_SNAPSHOT : SOURCE_WEBHOOK;
        memset(revision.fingerprint.hex, g_ascii_tolower(*at), sizeof revision.fingerprint.hex - 1);
        g_array_append_val(revisions, revision);
    }
    return revisions;
}

static History *stored_as(cJSON *map, const char *name) {
    json_set_text(map, name, "metadata", "name");
    json_set_text(map, time_format(NOW).text, "metadata", "creationTimestamp");
    g_autofree char *text = cJSON_PrintUnformatted(map);
    return history_parse_fully(KIND_HISTORY, unit_json(text), &unit_policy);
}

static History *history_of(const char *name, const char *spelling, gint64 first) {
    g_autoptr(GArray) revisions = list_of(spelling, first);
    g_autoptr(cJSON) map = cJSON_CreateObject();
    history_build(map, "shoot", "small", revisions, 0);
    return stored_as(map, name);
}

/* Takes the steps, and spells what is left with its numbers: "1a 2b ". */
static char *play(HistoryFacts *facts, Plan *plan) {
    Policy policy = {.state_namespace = "shoot", .history_retention = DAY};
    for (int step = 0; step < 5; step++) {
        plan_clear(plan);
        bool settled = revisions_are_settled(facts, &policy, plan);
        revisions_decide(facts, &policy, plan);
        CU_ASSERT(!settled || !plan->write);
        if (!plan->write)
            break;
        for (guint i = facts->stored->len; i-- > 0;)
            if (g_str_equal(((const Object *)facts->stored->pdata[i])->name, plan->write->name))
                g_ptr_array_remove_index(facts->stored, i);
        if (plan->write->verb != WRITE_DELETE)
            g_ptr_array_add(facts->stored, stored_as(plan->write->body, plan->write->name));
    }
    CU_ASSERT(!plan->write && facts->stored->len <= 1);
    g_autoptr(GArray) revisions = revisions_merge(facts->stored);
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < revisions->len; i++) {
        const Revision *revision = &g_array_index(revisions, Revision, i);
        g_string_append_printf(text, "%d%c ", (int)revision->number, *revision->fingerprint.hex);
    }
    return g_string_free(text, FALSE);
}

TEST(history_takes_in_news_snapshots_and_other_histories_once) {
    static const struct {
        const char *ours, *other, *found, *pending, *expected;
    } rows[] = {
        {NULL, NULL, "", "a1b1a1", "1a 2b 3a "},
        {NULL, NULL, "c3a1b2", "b5", "1a 2c 3b "}, /* an earlier release's snapshots */
        {"a1b2", NULL, "c0", "b2", "1a 2b "},
        {"a1b2c3", NULL, "", "b2c3d4", "1a 2b 3c 4d "}, /* the reply to a write was lost */
        {"a1b2", NULL, "", "b2a3b4", "1a 2b 3a 4b "},
        {"a1b5", NULL, "", "a1", "1a 2b 3a "},        /* a class that was restored with its old times */
        {NULL, "a1b2", "", "c2", "7a 8b 9c "},        /* a namesake */
        {"b5", "a1b2", "", "b5", "7a 8b "},           /* a restore, with the class first */
        {"B5A5c6", "a1b2c3", "", "c6", "7a 8b 9c "},  /* a restore, with the history last */
        {"a1b2c3d4", NULL, "", "B2", "1a 2b 3c 4d "}, /* from a replica's time as a follower */
        {"a1", NULL, "", "a1b1a1", "1a 2b 3a "},
        {"c5d6", "a1b2", "", "d6", "7a 8b 9c 10d "},
        {"a0b1c2d3e4f5a6b7c8d9", NULL, "", "e9", "2b 3c 4d 5e 6f 7a 8b 9c 10d 11e "},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autoptr(GPtrArray) stored = g_ptr_array_new_with_free_func(object_unref);
        g_autoptr(GArray) found = list_of(rows[i].found, 0);
        g_autoptr(GArray) pending = list_of(rows[i].pending, 0);
        if (rows[i].ours)
            g_ptr_array_add(stored, history_of("ours", rows[i].ours, 1));
        if (rows[i].other)
            g_ptr_array_add(stored, history_of("other", rows[i].other, 7));
        g_auto(Plan) plan = {0};
        g_autofree char *result = play(&(HistoryFacts){"shoot", "small", "ours", stored, found, pending, true, NOW,
                                                       g_ascii_islower(*rows[i].pending)},
                                       &plan);
        if (!g_str_equal(result, rows[i].expected))
            g_printerr("row %zu gives %s\n", i, result);
        CU_ASSERT_STRING_EQUAL(result, rows[i].expected);
    }
}

TEST(unused_history_goes_after_the_retention_and_does_not_come_back_from_its_snapshots) {
    g_autoptr(GPtrArray) stored = g_ptr_array_new_with_free_func(object_unref);
    g_autoptr(GArray) found = list_of("a1", 0);
    g_autoptr(GArray) pending = revisions_new();
    g_ptr_array_add(stored, history_of("ours", "a1", 1));
    HistoryFacts facts = {"shoot", "small", "ours", stored, found, pending, false, NOW + 9 * DAY, false};
    g_auto(Plan) plan = {0};
    g_free(play(&facts, &plan));
    CU_ASSERT(stored->len == 1 && plan.recheck_at == NOW + 10 * DAY);
    facts.now = plan.recheck_at;
    g_free(play(&facts, &plan));
    CU_ASSERT(stored->len == 0);
}

TEST(rollback_takes_the_revision_before_only_if_the_class_names_it) {
    g_autoptr(GArray) revisions = list_of("a1b2", 4);
    const Revision *first = &g_array_index(revisions, Revision, 0);
    MachineClass class = {
        .meta.name = "small", .fingerprint = first[1].fingerprint, .earlier_fingerprint = first->fingerprint.hex};
    gint64 number = 0;
    CU_ASSERT(rollback_choose(&class, revisions, NULL, &number, NULL) && number == 4);
    class.fingerprint = (Hash){"not noted yet"};
    CU_ASSERT_FALSE(rollback_choose(&class, revisions, NULL, &number, NULL));
    class.earlier_fingerprint = "";
    CU_ASSERT_FALSE(rollback_choose(&class, revisions, NULL, &number, NULL));
}

TEST(changes_stop_at_their_limit) {
    g_autoptr(GString) list = g_string_new("[0");
    for (int i = 0; i < 10 * MAX_CHANGES; i++)
        g_string_append(list, ",0");
    g_autoptr(GArray) changes = changes_between(unit_json("[]"), unit_json(g_string_append_c(list, ']')->str));
    CU_ASSERT_EQUAL(changes->len, MAX_CHANGES);
}

TEST(rounds_come_at_once_then_at_the_interval_and_recover_at_rest) {
    gint64 next_allowed_at = 0;
    for (int i = 0; i < ROUNDS_AT_ONCE; i++)
        CU_ASSERT_EQUAL(class_pace(&next_allowed_at, NOW), 0);
    CU_ASSERT_EQUAL(class_pace(&next_allowed_at, NOW + SECOND), ROUND_INTERVAL - SECOND);
    CU_ASSERT_EQUAL(class_pace(&next_allowed_at, NOW + ROUND_INTERVAL), 0);
    CU_ASSERT_EQUAL(class_pace(&next_allowed_at, NOW + ROUND_INTERVAL), ROUND_INTERVAL);
    for (int i = 0; i < ROUNDS_AT_ONCE; i++)
        CU_ASSERT_EQUAL(class_pace(&next_allowed_at, NOW + HOUR), 0);
}

TEST(streak_holds_when_it_is_full_and_until_it_lapses) {
    Streak streak = {0};
    for (int i = 0; i < FULL_STREAK; i++) {
        CU_ASSERT_FALSE(streak_holds(streak, streak.time));
        streak = streak_extend(streak, NOW + i * (STREAK_GAP - SECOND));
    }
    CU_ASSERT(streak_holds(streak, streak.time + STREAK_GAP - SECOND) &&
              !streak_holds(streak, streak.time + STREAK_GAP));
    CU_ASSERT_EQUAL(streak_extend(streak, streak.time + STREAK_GAP).count, 1);
}
