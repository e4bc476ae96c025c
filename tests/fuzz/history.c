/* The input as a history, and as a class. What is written back must read the same, and any difference must be found. */
#include "handlers/class/revisions.h"
#include "handlers/class/rollback.h"
#include "handlers/objects/changes.h"
#include "tests/fuzz/fuzz.h"

static void add_class_to_history(Json root, const MachineClass *class) {
    g_autoptr(GPtrArray) stored = g_ptr_array_new_with_free_func(object_unref);
    g_autoptr(GArray) pending = revisions_new();
    g_ptr_array_add(stored, history_parse_fully(KIND_HISTORY, root, &fuzz_policy));
    Revision revision = revision_of_class(class, 20000 * DAY);
    revisions_attribute(&revision, "{}", root, 20000 * DAY);
    g_array_append_val(pending, revision);
    g_auto(Plan) plan = {0};
    revisions_decide(&(HistoryFacts){"shoot", "small", "new", stored, pending, pending, true, 20000 * DAY, true},
                     &fuzz_policy, &plan);
    if (!plan.write || plan.write->verb == WRITE_DELETE)
        return;
    g_autofree char *text = cJSON_PrintUnformatted(plan.write->body);
    g_autoptr(History) written = history_parse(KIND_HISTORY, json_trusted(text), &fuzz_policy);
    g_assert(written->count && written->fingerprints[written->count - 1] == hash_shorten(class->fingerprint.hex));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Json root;
    if (!json_parse((const char *)data, size, NULL, &root, NULL))
        return 0;
    g_autoptr(MachineClass) class = machine_class_parse(KIND_MACHINE_CLASS, root, &fuzz_policy);
    add_class_to_history(root, class);

    Json left = json_get(root, "metadata"), right = json_get(root, "data");
    g_autoptr(GArray) none = changes_between(root, root);
    g_autoptr(GArray) changes = changes_between(left, right);
    g_assert(none->len == 0 && (changes->len || json_type(left) == json_type(right)));
    g_auto(Plan) plan = {0};
    plan_step(&plan, rollback_write(class, json_trusted(class->content)));
    assert_step_is_json(&plan);
    return 0;
}
