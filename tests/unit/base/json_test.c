#include "tests/unit/unit.h"

#include <string.h>

static bool parses(const char *text) { return json_parse(text, strlen(text), NULL, &(Json){0}, NULL); }

TEST(accepts_exactly_json) {
    for (const char *const *text = KEYS("0", "-0.5e+3", " [ ] ", "{}", "\"\\u00e9\\/\"", "[true,false,null]",
                                        "{\"a\" : {\"b\":[1, {}]}}\r\n");
         *text; text++)
        CU_ASSERT(parses(*text));
    for (const char *const *text = KEYS("", " ", "01", "1.", "-", "1e", "tru", "[1,]", "[,1]", "{\"a\"}", "{\"a\":}",
                                        "{a:1}", "{\"a\":1,}", "[}", "{]", "[1 2]", "\"\\x\"", "\"\\u12g4\"",
                                        "\"line\nbreak in a long string\"", "\"open", "{} {}", "[[]");
         *text; text++)
        CU_ASSERT_FALSE(parses(*text));
}

TEST(quotes_escapes_and_control_bytes_count_at_every_offset) {
    static const struct {
        const char *middle;
        bool is_json;
    } rows[] = {{"\\\"", true}, {"\\\\", true}, {"\",\"", true}, {"\"", false}, {"\\x", false}, {"\x1f", false}};
    for (size_t row = 0; row < G_N_ELEMENTS(rows); row++)
        for (size_t before = 0; before < 140; before++)
            for (size_t after = 0; after < 140; after += 7) {
                g_autofree char *head = g_strnfill(before, 'a');
                g_autofree char *tail = g_strnfill(after, 'z');
                g_autofree char *text = g_strconcat("[\"", head, rows[row].middle, tail, "\"]", NULL);
                CU_ASSERT_EQUAL(parses(text), rows[row].is_json);
            }
}

TEST(nesting_is_limited) {
    for (size_t depth = JSON_MAX_DEPTH; depth <= JSON_MAX_DEPTH + 1; depth++) {
        g_autofree char *text = g_strnfill(2 * depth, ']');
        memset(text, '[', depth);
        CU_ASSERT_EQUAL(parses(text), depth == JSON_MAX_DEPTH);
    }
}

TEST(members_are_found_past_brackets_and_quotes_in_strings) {
    Json root =
        unit_json("{\"a\":[\"]\\\"}\",{\"b\":1}],\"s\":\"\\\\\",\"B\":2,\"\\u0062\":{\"c\":9223372036854775807}}");
    CU_ASSERT_EQUAL(json_integer(json_at(root, "b", "c")), G_MAXINT64);
    CU_ASSERT(json_is(json_get(root, "s"), "\\"));
    CU_ASSERT_EQUAL(json_type(json_at(root, "a", "b")), JSON_ABSENT);
    CU_ASSERT_EQUAL(json_type(json_at(root, "s", "x", "y")), JSON_ABSENT);
}

TEST(index_that_overflows_changes_no_answer) {
    g_autoptr(GString) text = g_string_new("{");
    for (int i = 0; i < 200; i++)
        g_string_append_printf(text, "\"k%d\":{\"inner\":[[%d]],\"n\":%d},", i, i, i);
    g_string_append(text, "\"end\":true}");
    JsonIndex index;
    Json root;
    CU_ASSERT_FATAL(json_parse(text->str, text->len, &index, &root, NULL));
    gint64 expected = 0;
    JSON_EACH (member, root)
        if (expected < 200)
            CU_ASSERT_EQUAL(json_integer(json_get(member.value, "n")), expected++);
    CU_ASSERT(expected == 200 && json_is_true(json_get(root, "end")));
}

TEST(nul_does_not_cut_a_string_short) {
    Json string = unit_json("\"now\\u0000\\ud83d\\ude00\\ud83d\\n\"");
    g_autofree char *decoded = json_string(string);
    CU_ASSERT_STRING_EQUAL(decoded, "now\uFFFD\U0001F600\uFFFD\n");
    CU_ASSERT_FALSE(json_is(unit_json("\"now\\u0000\""), "now"));
}

TEST(comparison_can_leave_out_a_path_and_its_parents) {
    const char *const *path = KEYS("b", "c");
    Json bare = unit_json("{\"a\":1}");
    CU_ASSERT(json_same_except(bare, unit_json("{\"a\":1,\"b\":{\"c\":2}}"), path));
    CU_ASSERT_FALSE(json_same_except(bare, unit_json("{\"a\":1,\"b\":{\"c\":2,\"d\":3}}"), path));
    CU_ASSERT_FALSE(json_same_except(bare, unit_json("{\"a\":2,\"b\":{\"c\":2}}"), path));
}
