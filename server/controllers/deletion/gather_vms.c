#include "server/controllers/deletion/gather_vms.h"

#include "handlers/deletion/collector.h"
#include "handlers/records/records.h"
#include "server/controllers/class/content.h"
#include "server/controllers/deletion/gather_class.h"
#include "server/controllers/deletion/state.h"
#include "server/shoots/records.h"

/* A record without the VM's region is better than a release that waits. */
bool gather_vm_content(FactReader *reader, OrphanFacts *facts, G_GNUC_UNUSED GError **error) {
    ReadOptions options = reader_options(reader, FACT_VM_CONTENT);
    const MachineClass *class = facts->class ? facts->class : facts->published.lost;
    content_of_vm(reader->client, facts->machine, class, options, &facts->vm_content, NULL);
    return true;
}

/* No selector finds what these facts are about, so they come from a cache where there is one. */
static GPtrArray *list_all(FactReader *reader, Store *cache, const Query *query, GError **error) {
    if (store_is_filled(cache))
        return store_in(cache, query->namespace ? query->namespace : "");
    return reader_list(reader, FACT_OTHER_VMS, query, error);
}

/* Anybody who can write a record chooses the VM of a reclaim, and shoots can share a cloud account. So for a reclaim
 * the Machines of all namespaces count. */
static GPtrArray *possible_users(FactReader *reader, const Machine *machine, GError **error) {
    Store *cache = reader->client->caches->machines;
    if (!store_is_filled(cache))
        return list_all(reader, NULL, QUERY(KIND_MACHINE, reader->client->namespace), error);
    return machine->is_reclaim ? store_all(cache)
                               : store_find(cache, BY_VM, reader->client->namespace, machine->provider_id);
}

bool gather_vm_user(FactReader *reader, OrphanFacts *facts, GError **error) {
    const char *vm = facts->machine->provider_id;
    g_autoptr(GPtrArray) machines = possible_users(reader, facts->machine, error);
    const Machine *user = machines ? records_find_vm_user(vm, machines) : NULL;
    if (!user)
        return machines != NULL;
    if (!reader_get(reader, FACT_VM_USER, QUERY(KIND_MACHINE, user->meta.namespace, user->meta.name), &facts->vm_user,
                    error))
        return false;
    if (!records_vm_is_used_by(vm, facts->vm_user))
        g_clear_pointer(&facts->vm_user, object_unref);
    return true;
}

/* Their records follow in a moment. */
static void add_gone_machines(FactReader *reader, GPtrArray *records, GPtrArray *at_risk) {
    GoneMachines *table = reader->gone;
    g_autoptr(GPtrArray) all = table ? gone_machines_list(table, reader->client->namespace) : NULL;
    EACH (const GoneMachine, gone, all) {
        const Machine *machine = gone->machine;
        bool counts = !machine->vm_is_deleted;
        for (guint j = 0; j < records->len && counts; j++)
            counts = !record_is_releasing(records->pdata[j], machine);
        if (counts)
            g_ptr_array_add(at_risk, object_ref(machine));
    }
}

/* One that still exists is enough, so the rest is not read. A Node that cannot be read counts as there. */
static bool confirm_first(FactReader *reader, GPtrArray *at_risk, GError **error) {
    while (at_risk->len && reader_wants_live(reader, FACT_OTHER_VMS) && !reader->target_fault) {
        const Object *first = at_risk->pdata[0];
        g_autoptr(Object) live = NULL;
        if (first->kind == KIND_MACHINE)
            break;
        bool is_node = first->kind == KIND_NODE;
        if (!reader_get(reader, FACT_OTHER_VMS, QUERY(first->kind, first->namespace, first->name), &live,
                        is_node ? &reader->target_fault : error))
            return is_node;
        if (live)
            break;
        g_ptr_array_remove_index(at_risk, 0);
    }
    return true;
}

/* Then all of its VMs are meant to go. */
static bool is_being_deleted(FactReader *reader) {
    if (reader_is_terminating(reader, reader->client->namespace))
        return true;
    g_autoptr(GardenerCluster) cluster = NULL;
    if (reader->client->policy.seed)
        reader_get(reader, FACT_NAMESPACE, QUERY(KIND_GARDENER_CLUSTER, .name = reader->client->namespace), &cluster,
                   NULL);
    return cluster && cluster->state == SHOOT_LEAVING && !cluster->is_migrating;
}

/* Each costs more than the last: a pool of orphans would otherwise go through all Machines and Nodes for every step. */
typedef enum { SEARCH_RECORDS, SEARCH_CACHES, SEARCH_LIVE } Search;

static GPtrArray *find_vms_at_risk(FactReader *reader, const Machine *orphan, Search search, GError **error) {
    ReadOptions options = reader_options(reader, FACT_OTHER_VMS);
    options.live = search == SEARCH_LIVE;
    g_autoptr(GPtrArray) records = shoot_records_list(reader->client, options, error), machines = NULL, nodes = NULL;
    if (!records)
        return NULL;
    if (search != SEARCH_RECORDS) {
        machines = list_all(reader, options.live ? NULL : reader->client->caches->machines,
                            QUERY(KIND_MACHINE, reader->client->namespace), error);
        if (!machines)
            return NULL;
        if (reader->client->target && (store_is_filled(reader->client->nodes) || !reader->target_fault))
            nodes = list_all(reader, reader->client->nodes, QUERY(KIND_NODE), &reader->target_fault);
    }
    GPtrArray *at_risk = collector_find_vms_at_risk(orphan, records, machines, nodes);
    for (guint i = at_risk->len; i-- > 0;)
        if (reader->shoot && deletions_is_abandoned(reader->shoot, at_risk->pdata[i]))
            g_ptr_array_remove_index(at_risk, i);
    add_gone_machines(reader, records, at_risk);
    if (!confirm_first(reader, at_risk, error))
        g_clear_pointer(&at_risk, g_ptr_array_unref);
    return at_risk;
}

/* The loop needs only one such VM, and `explain` names them all. Before a stand-in is made, the search is live. */
static GPtrArray *search_vms_at_risk(FactReader *reader, const Machine *orphan, GError **error) {
    GPtrArray *known = reader->other_vms;
    if (known && !confirm_first(reader, known, error))
        return NULL;
    if (known && known->len)
        return g_ptr_array_ref(known);
    Search last = reader_wants_live(reader, FACT_OTHER_VMS) ? SEARCH_LIVE : SEARCH_CACHES;
    for (Search search = reader->shoot && !orphan->is_reclaim ? SEARCH_RECORDS : SEARCH_CACHES;; search++) {
        g_clear_pointer(&reader->other_vms, g_ptr_array_unref);
        GPtrArray *found = reader->other_vms = find_vms_at_risk(reader, orphan, search, error);
        if (!found || found->len || search == last)
            return found ? g_ptr_array_ref(found) : NULL;
    }
}

bool gather_other_vms(FactReader *reader, OrphanFacts *facts, GError **error) {
    g_autoptr(MachineClass) sibling = NULL, confirmed = NULL;
    if (facts->stand_in || !orphan_facts_content(facts) || facts->credentials_gone)
        return true;
    bool live = reader_wants_live(reader, FACT_OTHER_VMS);
    if (!gather_sibling(reader, facts, true, &sibling, error) ||
        (sibling && live &&
         !reader_get(reader, FACT_OTHER_VMS, QUERY(KIND_MACHINE_CLASS, reader->client->namespace, sibling->meta.name),
                     &confirmed, error)))
        return false;
    if (sibling && (!live || (confirmed && confirmed->meta.generation == sibling->meta.generation)))
        return true; /* the collector sees those VMs without us */
    facts->other_vms = search_vms_at_risk(reader, facts->machine, error);
    if (!facts->other_vms)
        return false;
    facts->other_vms_are_unknown =
        !facts->other_vms->len && reader->target_fault && !store_is_filled(reader->client->nodes);
    if (facts->other_vms->len && is_being_deleted(reader))
        g_clear_pointer(&facts->other_vms, g_ptr_array_unref);
    return true;
}
