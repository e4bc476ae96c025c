#include "server/kube/resources.h"

#include "handlers/objects/disruption_budget.h"
#include "handlers/objects/gardener.h"
#include "handlers/objects/history.h"
#include "handlers/objects/journal.h"
#include "handlers/objects/lease.h"
#include "handlers/objects/machine_group.h"
#include "handlers/objects/node.h"
#include "handlers/objects/record.h"
#include "handlers/objects/snapshot.h"
#include "handlers/objects/topology_object.h"

#define REGISTRATION_GROUP "admissionregistration.k8s.io"

static const Resource resources[] = {
    [KIND_MACHINE] = {"Machine", MCM_GROUP, "machines", "v1alpha1", machine_parse},
    [KIND_MACHINE_CLASS] = {"MachineClass", MCM_GROUP, "machineclasses", "v1alpha1", machine_class_parse},
    [KIND_MACHINE_SET] = {"MachineSet", MCM_GROUP, "machinesets", "v1alpha1", machine_group_parse},
    [KIND_MACHINE_DEPLOYMENT] = {"MachineDeployment", MCM_GROUP, "machinedeployments", "v1alpha1", machine_group_parse},
    [KIND_NODE] = {"Node", "", "nodes", "v1", node_parse},
    [KIND_POD] = {"Pod", "", "pods", "v1", pod_parse},
    [KIND_BUDGET] = {"PodDisruptionBudget", "policy", "poddisruptionbudgets", "v1", disruption_budget_parse},
    [KIND_NAMESPACE] = {"Namespace", "", "namespaces", "v1", namespace_parse},
    [KIND_SECRET] = {"Secret", "", "secrets", "v1", object_parse},
    [KIND_SNAPSHOT] = {"ConfigMap", "", "configmaps", "v1", snapshot_parse},
    [KIND_HISTORY] = {"ConfigMap", "", "configmaps", "v1", history_parse},
    [KIND_JOURNAL] = {"ConfigMap", "", "configmaps", "v1", journal_parse},
    [KIND_RECORD] = {"ConfigMap", "", "configmaps", "v1", record_parse},
    [KIND_EVENT] = {"Event", "", "events", "v1", object_parse},
    [KIND_LEASE] = {"Lease", "coordination.k8s.io", "leases", "v1", lease_parse},
    [KIND_MUTATING_WEBHOOKS] = {"MutatingWebhookConfiguration", REGISTRATION_GROUP, "mutatingwebhookconfigurations",
                                "v1", object_parse},
    [KIND_VALIDATING_WEBHOOKS] = {"ValidatingWebhookConfiguration", REGISTRATION_GROUP,
                                  "validatingwebhookconfigurations", "v1", object_parse},
    [KIND_CLUSTER_ROLE] = {"ClusterRole", "rbac.authorization.k8s.io", "clusterroles", "v1", object_parse},
    [KIND_DEPLOYMENT] = {"Deployment", "apps", "deployments", "v1", object_parse},
    [KIND_GARDENER_CLUSTER] = {"Cluster", GARDENER_EXTENSIONS_GROUP, "clusters", "v1alpha1", gardener_cluster_parse},
    [KIND_MANAGED_RESOURCE] = {"ManagedResource", GARDENER_RESOURCES_GROUP, "managedresources", "v1alpha1",
                               provision_parse},
    [KIND_CAPI_CLUSTER] = {"Cluster", CAPI_GROUP, "clusters", NULL, topology_object_parse},
    [KIND_CAPI_MACHINE_SET] = {"MachineSet", CAPI_GROUP, "machinesets", NULL, topology_object_parse},
    [KIND_CAPI_MACHINE_DEPLOYMENT] = {"MachineDeployment", CAPI_GROUP, "machinedeployments", NULL,
                                      topology_object_parse},
};

const Resource *resource_of(Kind kind) { return &resources[kind]; }

char *resource_subject(Kind kind, const char *namespace, const char *name) {
    return g_strconcat(resources[kind].kind, *namespace ? "/" : "", namespace, *name ? "/" : "", name, NULL);
}
