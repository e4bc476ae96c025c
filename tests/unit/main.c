#include "tests/unit/unit.h"

#include <CUnit/Basic.h>
#include <stdio.h>
#include <string.h>

const Policy unit_policy = {
    .namespace = "shoot",
    .own_namespace = "shoot",
    .state_namespace = "shoot",
    .record_namespace = "shoot",
    .preserve_values = KEYS("now", "when-failed", "false", "auto-preserved"),
    .mcm_field_manager = "machine-controller*",
    .mcm_lease = "machine-controller",
    .orphan_release = true,
    .orphan_grace = 10 * MINUTE,
    .orphan_release_limit = 10,
    .orphan_release_limit_total = NO_LIMIT,
};

void unit_register(const char *file, const char *name, void (*test)(void)) {
    if (!CU_registry_initialized())
        CU_initialize_registry();
    CU_pSuite suite = CU_get_suite(file);
    CU_add_test(suite ? suite : CU_add_suite(file, NULL, NULL), name, test);
}

Json unit_json(const char *text) {
    Json json;
    if (!json_parse(text, strlen(text), NULL, &json, NULL))
        g_error("not JSON: %s", text);
    return json;
}

void *unit_view(ObjectParser *parse, Kind kind, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return parse(kind, unit_json(g_strdelimit(text, "'", '"')), &unit_policy);
}

const cJSON *unit_writes(const Write *write, const char *const *keys) {
    const cJSON *at = write->body;
    for (; *keys; keys++)
        at = cJSON_GetObjectItemCaseSensitive(at, *keys);
    return at;
}

size_t unit_digit(size_t *number, size_t base) {
    size_t digit = *number % base;
    *number /= base;
    return digit;
}

void unit_table(RowCheck *holds, size_t rows) {
    size_t wrong = 0;
    for (size_t row = 0; row <= rows; row++) {
        size_t rest = row;
        if (!holds(&rest) && wrong++ < 5)
            printf("\nrow %zu is wrong\n", row);
        CU_ASSERT_EQUAL(rest, row == rows); /* so the table has exactly that many rows */
    }
    CU_ASSERT_EQUAL(wrong, 0);
}

int main(void) {
    CU_basic_set_mode(CU_BRM_NORMAL);
    CU_basic_run_tests();
    unsigned run = CU_get_number_of_tests_run(), failed = CU_get_number_of_tests_failed();
    CU_cleanup_registry();
    printf("unit: %u passed, %u failed\n", run - failed, failed);
    return failed || !run;
}
