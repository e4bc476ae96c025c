#include "tests/unit/unit.h"

#include <CUnit/Basic.h>
#include <stdio.h>
#include <string.h>

const Policy unit_policy = {
    .namespace = "shoot",
    .state_namespace = "shoot",
    .preserve_values = KEYS("now", "when-failed", "false", "auto-preserved"),
    .mcm_field_manager = "machine-controller*",
    .mcm_lease = "machine-controller",
    .orphan_release = true,
    .orphan_grace = 10 * MINUTE,
    .orphan_release_limit = 10,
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

int main(void) {
    CU_basic_set_mode(CU_BRM_NORMAL);
    CU_basic_run_tests();
    unsigned run = CU_get_number_of_tests_run(), failed = CU_get_number_of_tests_failed();
    CU_cleanup_registry();
    printf("unit: %u passed, %u failed\n", run - failed, failed);
    return failed || !run;
}
