#pragma once

#include "handlers/plan.h"

#include <stdint.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const Policy fuzz_policy = {
    .namespace = "",
    .own_namespace = "shoot",
    .state_namespace = "shoot",
    .preserve_values = KEYS("now", "when-failed", "false", "auto-preserved"),
    .mcm_user = "*machine-controller-manager",
    .trusted_users = KEYS("*gardenlet"),
    .mcm_field_manager = "machine-controller*",
};

static inline void assert_is_json(const char *text) {
    g_assert(json_parse(text, strlen(text), NULL, &(Json){0}, NULL));
}

static inline void assert_step_is_json(const Plan *plan) {
    g_autofree char *body = plan->write ? cJSON_PrintUnformatted(plan->write->body) : g_strdup("{}");
    assert_is_json(body);
}
