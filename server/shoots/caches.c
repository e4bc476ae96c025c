#include "server/shoots/caches.h"

#include "handlers/records/records.h"
#include "server/base/steady_time.h"

bool caches_are_ready(const Caches *caches) {
    return store_is_filled(caches->machines) && store_is_filled(caches->classes);
}

bool caches_know_history(const Caches *caches) {
    return caches_are_ready(caches) && store_is_filled(caches->snapshots) && store_is_filled(caches->histories);
}

bool caches_know_pools(const Caches *caches) {
    return store_is_filled(caches->sets) && store_is_filled(caches->deployments);
}

GPtrArray *caches_list_groups(const Caches *caches, const char *namespace) {
    if (!caches_know_pools(caches))
        return views_new();
    GPtrArray *groups = store_in(caches->deployments, namespace);
    g_ptr_array_extend_and_steal(groups, store_in(caches->sets, namespace));
    return groups;
}

bool caches_have_machine_with(const Caches *caches, const MachineClass *class) {
    return store_count(caches->machines, BY_FINGERPRINT, class->meta.namespace, class->fingerprint.hex, 1) > 0;
}

bool caches_have_machine_of(const Caches *caches, const MachineClass *class) {
    return store_count(caches->machines, BY_CLASS, class->meta.namespace, class->meta.name, 1) ||
           caches_have_machine_with(caches, class);
}

GPtrArray *caches_list_records(const Caches *caches) {
    GPtrArray *records = store_all(caches->records);
    if (caches->old_records != caches->records)
        g_ptr_array_extend_and_steal(records, store_all(caches->old_records));
    return records;
}

Machine *caches_find_vm_user(const Caches *caches, const char *namespace, const char *provider_id) {
    g_autoptr(GPtrArray) machines = store_find(caches->machines, BY_VM, namespace, provider_id);
    return object_ref(records_find_vm_user(provider_id, machines));
}

Node *caches_find_node(Store *nodes, const char *provider_id, const char *machine) {
    g_autofree char *vm = node_vm_of(provider_id);
    g_autoptr(GPtrArray) by_vm = store_find(nodes, INDEX_BY(Node, vm), "", vm);
    g_autoptr(GPtrArray) by_label = store_find(nodes, INDEX_BY(Node, machine_name), "", machine);
    GPtrArray *found = by_vm->len ? by_vm : by_label;
    return found->len ? object_ref(found->pdata[0]) : NULL;
}

static MachineClass *find_class(void *caches, const char *namespace, const char *name) {
    return store_get(((Caches *)caches)->classes, namespace, name);
}

static size_t count_machines(void *caches, const char *namespace, const char *class_name) {
    return store_count(((Caches *)caches)->machines, BY_CLASS, namespace, class_name, G_MAXSIZE);
}

bool caches_fill_admission_context(Caches *caches, const Policy *policy, AdmissionContext *context) {
    *context = (AdmissionContext){.policy = policy,
                                  .observes = policy->observe,
                                  .own_user = caches->own_user,
                                  .classes_known = store_is_filled(caches->classes),
                                  .now = steady_time_now(),
                                  .cache = caches,
                                  .find_class = find_class,
                                  .count_machines = count_machines};
    return caches->machines != NULL;
}
