#include "handlers/base/text.h"
#include "tests/unit/unit.h"

TEST(printable_text_has_no_control_character_and_fits_its_limit) {
    g_autofree char *escaped = text_printable("a\n\x1b\xff\xe2\x80\x8f", 100);
    g_autofree char *cut = text_printable("ééééé", 8);
    CU_ASSERT_STRING_EQUAL(escaped, "a\\n\\u001b\uFFFD\\u200f");
    CU_ASSERT_STRING_EQUAL(cut, "éé...");
}

TEST(nearest_value_is_offered_only_when_it_is_near) {
    const char *const *values = unit_policy.preserve_values;
    CU_ASSERT_STRING_EQUAL(text_nearest("When_Failed", values), "when-failed");
    CU_ASSERT_STRING_EQUAL(text_nearest("nwo", values), "now");
    CU_ASSERT_PTR_NULL(text_nearest("indefinitely", values));
    CU_ASSERT_PTR_NULL(text_nearest("", values));
}

TEST(names_that_would_change_a_url_are_not_object_names) {
    CU_ASSERT(text_is_object_name("ip-10-0-0-1.internal"));
    for (const char *const *name = KEYS("", "..", "a/b", "a?watch=true", "a b"); *name; name++)
        CU_ASSERT_FALSE(text_is_object_name(*name));
}
