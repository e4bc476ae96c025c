/* The input as a ConfigMap, and also as a class: its snapshot must be sound, and give a stand-in. */
#include "handlers/deletion/stand_in.h"
#include "tests/fuzz/fuzz.h"

static void make_stand_in(Json root, Snapshot *snapshot) {
    g_auto(OrphanFacts) facts = {.machine = machine_parse(KIND_MACHINE, root, &fuzz_policy),
                                 .snapshot = snapshot,
                                 .user_data_gone = true,
                                 .placeholder_exists = true,
                                 .mcm.state = MCM_ALIVE};
    for (Fact fact = 0; fact < FACT_COUNT; fact++)
        facts.known[fact] = READ_LIVE;
    const char *content = orphan_facts_content(&facts);
    g_assert((content != NULL) == (snapshot->state == SNAPSHOT_SOUND));
    if (!content)
        return;
    facts.secrets = class_secrets_of(content, "shoot");
    g_auto(Plan) plan = {0};
    stand_in_decide(&facts, &fuzz_policy, &plan);
    g_assert(plan.write);
    assert_step_is_json(&plan);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Json root;
    if (!json_parse((const char *)data, size, NULL, &root, NULL))
        return 0;
    object_unref(record_parse(KIND_RECORD, root, &fuzz_policy));
    make_stand_in(root, snapshot_parse_fully(KIND_SNAPSHOT, root, &fuzz_policy));

    g_autoptr(MachineClass) class = machine_class_parse(KIND_MACHINE_CLASS, root, &fuzz_policy);
    g_autoptr(cJSON) built = snapshot_build("shoot", class->meta.name, class->content);
    g_autofree char *stored = cJSON_PrintUnformatted(built);
    Snapshot *snapshot = snapshot_parse_fully(KIND_SNAPSHOT, json_trusted(stored), &fuzz_policy);
    g_assert(snapshot->state == SNAPSHOT_SOUND && g_str_equal(snapshot->content, class->content));
    make_stand_in(root, snapshot);
    return 0;
}
