#include "server/controllers/diagnosis/describe.h"

#include "server/controllers/deletion/state.h"
#include "server/controllers/diagnosis/finding_events.h"
#include "server/controllers/diagnosis/webhook_probe.h"
#include "server/webhook/keypair.h"

static void add_failures(Registry *registry, cJSON *description) {
    EACH_OF (Shoot, shoot, registry_list(registry, "")) {
        EACH_OF (const Deletion, deletion, deletions_list(shoot))
            description_add_failure(description, &deletion->machine->meta, deletion->reason);
    }
}

static void add_findings(Registry *registry, cJSON *description) {
    description_begin_findings(description);
    EACH_OF (Shoot, shoot, registry_list(registry, ""))
        if (!shoot_observes(shoot)) /* a command knows that by itself */
            description_add_findings(description, shoot->namespace, finding_events_state(shoot));
}

static void add_shoots(const Discovery *discovery, cJSON *description) {
    cJSON_AddObjectToObject(description, "shoots");
    EACH_OF (const Object, namespace, store_all(discovery->namespaces)) {
        const char *name = namespace->name;
        g_autoptr(Shoot) shoot = registry_find(discovery->registry, name);
        Health health = {.is_unserved = !shoot, .watches_nodes = shoot && shoot->client.watch.is_up};
        health.is_resting = shoot && shoot->state != SHOOT_AWAKE && !health.watches_nodes;
        health.is_lowered = shoot && shoot->is_lowered;
        webhook_probe_result(shoot, &health);
        description_add_shoot(description, name, &health, shoot && !shoot_observes(shoot));
    }
}

char *describe_instance(Loop *loop, const Options *options, const Discovery *discovery, const WatchHealth *watches) {
    const Clusters *clusters = loop->registry->clusters;
    Health health = {.certificate = keypair_validity(), .watches_nodes = discovery || watches->nodes.is_up};
    health.lacks_pools = options->machine_controller && caches_are_ready(loop->caches) &&
                         !(watches->sets.is_up && watches->deployments.is_up);
    if (discovery || (options->machine_controller && clusters->target))
        health.target = discovery || clusters->target_config ? TARGET_IS_SEPARATE : TARGET_IS_CONTROL;
    g_autoptr(Shoot) probed = discovery ? NULL : registry_find(loop->registry, webhook_probe_namespace(loop));
    webhook_probe_result(probed, &health);

    g_autoptr(cJSON) description = description_build(options, loop->policy->namespace, &health);
    if (loop_leads(loop))
        add_failures(loop->registry, description);
    if (loop_leads(loop) && caches_are_ready(loop->caches))
        add_findings(loop->registry, description);
    if (discovery && discovery_has_begun(discovery))
        add_shoots(discovery, description);
    return cJSON_PrintUnformatted(description);
}
