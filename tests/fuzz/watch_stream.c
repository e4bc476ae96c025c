/* A watch's bytes, through every view and on into the decisions. */
#include "server/kube/watch_stream.h"

#include "handlers/class/class.h"
#include "handlers/diagnosis/diagnosis.h"
#include "handlers/diagnosis/finding_event.h"
#include "handlers/machine/machine.h"
#include "handlers/machine/wake.h"
#include "handlers/pools/diagnosis.h"
#include "server/kube/resources.h"
#include "tests/fuzz/fuzz.h"

static void diagnose_pool(void **views, const Finding *finding) {
    g_autoptr(GPtrArray) groups = g_ptr_array_new();
    g_autoptr(GPtrArray) examined = g_ptr_array_new();
    Examined member = {views[KIND_MACHINE], views[KIND_NODE], finding};
    g_ptr_array_add(groups, views[KIND_MACHINE_SET]);
    g_ptr_array_add(groups, views[KIND_MACHINE_DEPLOYMENT]);
    g_ptr_array_add(examined, &member);
    EACH_OF (Pool, pool, pools_assemble(groups, examined))
        pool_diagnose(pool, &(PoolSymptoms){21000 * DAY, &fuzz_policy, .manager = MCM_ALIVE});
}

static void on_event(G_GNUC_UNUSED void *data, G_GNUC_UNUSED WatchEvent event, Json object) {
    void *views[KIND_CAPI_MACHINE_DEPLOYMENT + 1];
    for (Kind kind = 0; kind < G_N_ELEMENTS(views); kind++)
        views[kind] = resource_of(kind)->parse(kind, object, &fuzz_policy);
    g_auto(Plan) plan = {0};
    class_decide_stamp(views[KIND_MACHINE_CLASS], 0, 20000 * DAY, &plan);
    wake_decide(views[KIND_MACHINE], true, &(PublishedRevision){views[KIND_MACHINE_CLASS], true, NULL}, &plan);
    machine_decide(views[KIND_MACHINE], false, views[KIND_NODE], &fuzz_policy, 20000 * DAY, &plan);
    assert_step_is_json(&plan);
    g_autoptr(GPtrArray) pods = g_ptr_array_new();
    g_autoptr(GPtrArray) budgets = g_ptr_array_new();
    g_ptr_array_add(pods, views[KIND_POD]);
    g_ptr_array_add(budgets, views[KIND_BUDGET]);
    g_auto(Finding) finding = {0};
    diagnosis_make(&(Symptoms){21000 * DAY, &fuzz_policy, views[KIND_MACHINE], views[KIND_MACHINE_CLASS],
                               views[KIND_NODE], MCM_ALIVE, NULL, 0, pods, budgets, .sees_nodes = true},
                   &finding);
    diagnose_pool(views, &finding);
    g_autoptr(FindingEvent) reported = finding_event_parse(KIND_EVENT, object, &fuzz_policy);
    g_auto(Finding) decoded = {0};
    finding_event_decode(reported, NULL, &decoded);
    for (Kind kind = 0; kind < G_N_ELEMENTS(views); kind++)
        object_unref(views[kind]);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    g_auto(WatchStream) stream = {.on_event = on_event};
    size_t piece = size % 97 + 1, at = 0;
    while (at < size && watch_stream_feed(&stream, (const char *)data + at, MIN(piece, size - at), NULL))
        at += piece;
    return 0;
}
