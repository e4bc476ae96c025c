#include "tests/simulation/cloud.h"

#include "handlers/objects/names.h"
#include "tests/simulation/clock.h"
#include "tests/simulation/dice.h"
#include "tests/simulation/invariants.h"
#include "tests/simulation/mcm.h"
#include "tests/simulation/trace.h"

#define TRUE_OWNER "simulation/machine"

GPtrArray *pools, *vms;
const Writer GARDENER = {.user = "system:serviceaccount:garden:gardenlet", .manager = "gardenlet"};
const Writer OPERATOR = {.user = "operator", .manager = "kubectl"};
static const Writer KUBELET = {.user = "system:node", .manager = "kubelet"};

void cloud_init(void) {
    pools = g_ptr_array_new();
    vms = g_ptr_array_new();
    cluster_write(NAMESPACES, document_new("{'metadata':{'name':'" NAMESPACE "'}}"), false, &GARDENER);
}

cJSON *cloud_class_of(const Pool *pool) {
    return document_new("{'apiVersion':'" MCM_GROUP "/v1alpha1','kind':'MachineClass','provider':'Model',"
                        "'metadata':{'name':'%s','finalizers':['" FINALIZER_MCM "']},"
                        "'providerSpec':{'region':'%d','revision':%d},"
                        "'secretRef':{'name':'%s','namespace':'" NAMESPACE "'},"
                        "'credentialsSecretRef':{'name':'%s','namespace':'" NAMESPACE "'}}",
                        pool->name, pool->region, pool->revision, pool->user_data, pool->credentials);
}

int cloud_region_of(const cJSON *class) { return g_ascii_digit_value(*text_at(class, "providerSpec", "region")); }

void cloud_provide_secret(const char *name) {
    if (!cluster_get(SECRETS, name))
        cluster_write(SECRETS, document_new("{'metadata':{'name':'%s'}}", name), false, &GARDENER);
}

void cloud_provide(const Pool *pool) {
    cloud_provide_secret(pool->credentials);
    cloud_provide_secret(pool->user_data);
    if (!cluster_get(CLASSES, pool->name))
        cluster_write(CLASSES, cloud_class_of(pool), false, &GARDENER);
}

Pool *cloud_add_pool(void) {
    Pool *pool = g_new0(Pool, 1);
    g_snprintf(pool->name, sizeof pool->name, "pool-%02u", pools->len);
    g_snprintf(pool->credentials, sizeof pool->credentials, "%s-credentials", dice_chance(0.5) ? "shared" : pool->name);
    pool->region = (int)dice_between(0, REGIONS - 1);
    g_snprintf(pool->user_data, sizeof pool->user_data, "%s-user-data", pool->name);
    pool->drain_timeout = dice_between(3, 15) * MINUTE;
    g_ptr_array_add(pools, pool);
    cloud_provide(pool);
    return pool;
}

static ShortText pod_name(const Vm *vm, int index) {
    ShortText name;
    g_snprintf(name.text, sizeof name.text, "pod-%d-on-%s", index, vm->machine);
    return name;
}

const cJSON *cloud_pod_of(const Vm *vm, int index) { return cluster_get(PODS, pod_name(vm, index).text); }

const cJSON *cloud_first_pod_of(const Vm *vm, int index) {
    const cJSON *pod = cloud_pod_of(vm, index);
    return at(pod, "spec", "tolerations") ? NULL : pod;
}

static void add_pod(Vm *vm, int index, bool is_successor) {
    if (cloud_pod_of(vm, index) || !cloud_node_of(vm))
        return;
    vm->unasked_since[index] = clock_now();
    cluster_write(PODS,
                  document_new("{'metadata':{'name':'%s','annotations':{'" TRUE_OWNER "':'%s'},"
                               "'finalizers':['kubelet'],'ownerReferences':[{'kind':'%s'}]},"
                               "'spec':{'nodeName':'%s'%s}}",
                               pod_name(vm, index).text, vm->machine, index ? "ReplicaSet" : "DaemonSet", vm->node,
                               is_successor ? ",'tolerations':[{'operator':'Exists'}]" : ""),
                  false, &KUBELET);
}

void cloud_add_pods(Vm *vm) {
    for (int i = 0; i < PODS_PER_NODE; i++)
        add_pod(vm, i, false);
}

/* A Node may lack its providerID or its label. One with a reused name has at least one of them. */
static void join(Vm *vm, bool is_reused) {
    cJSON *node = document_new("{'metadata':{'name':'%s','annotations':{'" TRUE_OWNER "':'%s'},'finalizers':"
                               "['" FINALIZER_MCM_NODE "']},'spec':{},'status':{'volumesAttached':[%s],"
                               "'conditions':[{'type':'Ready','status':'True'}]}}",
                               vm->node, vm->machine, dice_chance(0.1) ? "{'name':'disk'}" : "");
    bool has_id = dice_chance(0.8);
    if (has_id)
        json_set_text(node, vm->provider_id, "spec", "providerID");
    if (dice_chance(0.8) || (is_reused && !has_id))
        json_set_text(node, vm->machine, "metadata", "labels", LABEL_MACHINE_NAME);
    vm->joined_at = clock_now();
    cluster_write(NODES, node, false, &KUBELET);
    cloud_add_pods(vm);
}

void cloud_rejoin(Vm *vm) {
    trace_detail("The VM of %s registers %s again", vm->machine, vm->node);
    vm->broken_at = 0;
    join(vm, true);
}

Vm *cloud_add_vm(Pool *pool, const char *node) {
    Vm *vm = g_memdup2(&(Vm){.pool = pool, .is_running = true}, sizeof(Vm));
    g_snprintf(vm->machine, sizeof vm->machine, "machine-%04u", vms->len);
    g_snprintf(vm->node, sizeof vm->node, "node-%04u", vms->len);
    g_snprintf(vm->provider_id, sizeof vm->provider_id, "model:///%s/vm-%04u", pool->name, vms->len);
    if (node)
        g_strlcpy(vm->node, node, sizeof vm->node);
    const cJSON *class = cluster_get(CLASSES, pool->name);
    vm->region = class ? cloud_region_of(class) : pool->region;
    vm->habit = dice_chance(0.8) ? POD_LEAVES : (PodHabit)dice_between(POD_REFUSES, POD_COMES_BACK);
    if (dice_chance(0.25))
        vm->budget_until = dice_chance(0.5) ? NEVER : clock_now() + dice_between(0, HOUR);
    g_ptr_array_add(vms, vm);
    trace_detail("%s of %s joins as %s", vm->machine, pool->name, vm->node);
    cluster_write(MACHINES,
                  document_new("{'metadata':{'name':'%s','finalizers':['" FINALIZER_MCM "']},"
                               "'spec':{'class':{'kind':'MachineClass','name':'%s'},'drainTimeout':'%dm0s'}}",
                               vm->machine, pool->name, (int)(pool->drain_timeout / MINUTE)),
                  false, &MCM);
    cluster_patch(
        MACHINES, vm->machine,
        document_new("{'metadata':{'labels':{'node':'%s'}},'spec':{'providerID':'%s'}}", vm->node, vm->provider_id),
        &MCM);
    join(vm, node != NULL);
    cluster_patch(MACHINES, vm->machine, document_new("{'status':{'currentStatus':{'phase':'Running'}}}"), &MCM);
    return vm;
}

void cloud_doom(Vm *vm) {
    vm->is_doomed = true;
    trace_detail("%s is deleted", vm->machine);
    cluster_delete(MACHINES, vm->machine, &OPERATOR);
}

void cloud_terminate(Vm *vm) {
    vm->is_running = false;
    for (int i = 0; i < PODS_PER_NODE; i++)
        cluster_purge(PODS, pod_name(vm, i).text, &KUBELET);
    if (cloud_node_of(vm))
        cluster_purge(NODES, vm->node, &KUBELET);
}

Vm *cloud_vm_of_machine(const char *name) {
    return g_str_has_prefix(name, "machine-") ? vms->pdata[g_ascii_strtoull(name + strlen("machine-"), NULL, 10)]
                                              : NULL;
}

Vm *cloud_vm_of(const cJSON *node_or_pod) { return cloud_vm_of_machine(annotation_of(node_or_pod, TRUE_OWNER)); }

const cJSON *cloud_machine_of(const Vm *vm) {
    const cJSON *machine = cluster_get(MACHINES, vm->machine);
    return *label_of(machine, LABEL_RECLAIM) ? NULL : machine;
}

const cJSON *cloud_node_of(const Vm *vm) {
    const cJSON *node = cluster_get(NODES, vm->node);
    return cloud_vm_of(node) == vm ? node : NULL;
}

bool cloud_is_drained(const Vm *vm) {
    for (int i = 1; i < PODS_PER_NODE; i++)
        if (cloud_first_pod_of(vm, i))
            return false;
    return true;
}

static void stop_pod(void *data) {
    const cJSON *pod = data;
    Vm *vm = cloud_vm_of(pod);
    if (vm->broken_at)
        return;
    cluster_strip_finalizers(PODS, name_of(pod), &KUBELET);
    if (vm->habit == POD_COMES_BACK)
        add_pod(vm, 1, true);
}

long cloud_evict(const cJSON *pod, const Writer *writer) {
    const Vm *vm = cloud_vm_of(pod);
    if (vm->habit == POD_REFUSES && pod == cloud_pod_of(vm, 1))
        return 500; /* as behind a dead webhook */
    if (clock_now() < vm->budget_until)
        return 429;
    if (!writer->is_dry_run && !is_deleting(pod)) {
        cluster_delete(PODS, name_of(pod), writer);
        clock_after(dice_between(SECOND, 30 * SECOND), stop_pod, (cJSON *)pod);
    }
    return 200;
}
