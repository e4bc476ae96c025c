#include "server/cli/pool_status.h"

#include "handlers/pools/diagnosis.h"
#include "handlers/pools/progress.h"
#include "server/base/steady_time.h"

#include <string.h>

#define CREATED "Created Machine: " /* as MCM words its Event */

static bool has_starting_machine(const Pool *pool) {
    EACH (const Examined, member, pool->members)
        if (machine_is_starting(member->machine) || machine_failed_to_start(member->machine))
            return true;
    return false;
}

/* With no leader to remember the Machines that have gone, MCM's own Events of the last hour stand in. */
static void infer_failed_starts(const NamespaceInputs *inputs, const Pool *pool, GHashTable *failed_starts) {
    EACH (const WholeObject, event, extra_reads_creations(inputs->extra_reads)) {
        if (!g_str_equal(event->meta.namespace, pool->group->meta.namespace))
            continue;
        g_autofree char *set = json_excerpt(json_at(json_trusted(event->json), "involvedObject", "name"));
        g_autofree char *message = json_excerpt(json_get(json_trusted(event->json), "message"));
        if (g_str_has_prefix(message, CREATED))
            failed_starts_infer(failed_starts, pool, set, message + strlen(CREATED), event->meta.created_at);
    }
}

GPtrArray *pool_status_gather(const NamespaceInputs *inputs, GPtrArray *groups, GPtrArray *examined) {
    GPtrArray *pools = pools_assemble(groups, examined);
    const char *namespace = inputs->client->namespace;
    McmLiveness *manager = pools->len ? cli_context_manager(inputs->context, inputs->instance, namespace) : NULL;
    bool leader_remembers =
        instance_findings(inputs->instance, namespace) != FINDINGS_UNTOLD && !inputs->instance->health.lacks_pools;
    g_autoptr(GHashTable) failed_starts = failed_starts_new();
    EACH (Pool, pool, pools) {
        if (!leader_remembers && has_starting_machine(pool))
            infer_failed_starts(inputs, pool, failed_starts);
        g_auto(Finding) reported = {0};
        bool is_reported = namespace_inputs_reported(inputs, &pool->group->meta, NULL, &reported);
        pool_diagnose(pool, &(PoolSymptoms){steady_time_now(), &inputs->client->policy,
                                            manager && inputs->needs_mcm ? mcm_liveness_state(manager) : MCM_UNPROVEN,
                                            manager ? mcm_liveness_renewed_at(manager) : 0, inputs->sees_nodes,
                                            failed_starts, is_reported ? &reported : NULL});
    }
    return pools;
}
