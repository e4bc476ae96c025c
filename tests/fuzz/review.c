/* Any body gets a refusal, or an answer that is JSON. */
#include "handlers/admission/admission.h"
#include "tests/fuzz/fuzz.h"

static MachineClass *find_class(G_GNUC_UNUSED void *cache, G_GNUC_UNUSED const char *namespace, const char *name) {
    const char *class = "{\"metadata\":{\"uid\":\"1\",\"annotations\":{\"" ANNOTATION_GENERATION "\":\"3\"}}}";
    return *name == 's' ? machine_class_parse(KIND_MACHINE_CLASS, json_trusted(class), &fuzz_policy) : NULL;
}

static size_t count_machines(G_GNUC_UNUSED void *cache, G_GNUC_UNUSED const char *namespace, const char *name) {
    return strlen(name) % 3;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Review review;
    if (!review_parse(&review, (const char *)data, size, NULL))
        return 0;
    AdmissionContext context = {&fuzz_policy, false, "keeper", true, 20000 * DAY, NULL, find_class, count_machines};
    for (int mutate = 0; mutate <= 1; mutate++) {
        g_auto(Verdict) verdict = {.allowance = size % 2 ? G_MAXSIZE : size};
        (mutate ? admission_mutate : admission_validate)(&review, &context, &verdict);
        g_assert(mutate ? !verdict.denial : !verdict.patch);
        g_assert(review.operation != OPERATION_DELETE || (!verdict.denial && !verdict.patch));
        g_autofree char *answer = verdict_encode(&verdict, &review);
        g_autofree char *patch = verdict.patch ? cJSON_PrintUnformatted(verdict.patch) : g_strdup("[]");
        assert_is_json(answer);
        assert_is_json(patch);
    }
    g_free(review_subject(&review));
    return 0;
}
