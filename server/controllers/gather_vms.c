#include "server/controllers/gather_vms.h"

#include "handlers/objects/gardener.h"
#include "handlers/reconcile/collector.h"
#include "handlers/reconcile/records.h"
#include "server/controllers/gather_class.h"
#include "server/shoots/content.h"
#include "server/shoots/shoot_records.h"

/* A record without the VM's region is better than a release that waits. */
bool gather_vm_content(Gathering *gathering, Shoot *shoot, OrphanFacts *facts, G_GNUC_UNUSED GError **error) {
    Look look = gathering_look(gathering, FACT_VM_CONTENT);
    const MachineClass *class = facts->class ? facts->class : facts->edition.lost;
    if (!(gathering->unreadable & FACT_VM_CONTENT) &&
        !content_of_vm(shoot, facts->machine, class, &look, &facts->vm_content, NULL))
        gathering->unreadable |= FACT_VM_CONTENT;
    gathering->requested |= look.requested;
    return true;
}

/* No selector finds what these facts are about, so they come from a cache where there is one. */
static GPtrArray *list_all(Gathering *gathering, Store *cache, const Query *query, GError **error) {
    if (store_is_filled(cache))
        return store_in(cache, query->namespace ? query->namespace : "");
    return gathering_list(gathering, FACT_OTHER_VMS, query, error);
}

bool gather_vm_user(Gathering *gathering, Shoot *shoot, OrphanFacts *facts, GError **error) {
    const char *vm = facts->machine->provider_id;
    g_autoptr(GPtrArray) machines = store_is_filled(shoot->caches->machines)
                                        ? store_find(shoot->caches->machines, BY_VM, shoot->namespace, vm)
                                        : list_all(gathering, NULL, QUERY(KIND_MACHINE, shoot->namespace), error);
    const Machine *user = machines ? records_find_vm_user(vm, machines) : NULL;
    if (!user)
        return machines != NULL;
    if (!gathering_get(gathering, FACT_VM_USER, QUERY(KIND_MACHINE, shoot->namespace, user->meta.name), &facts->vm_user,
                       error))
        return false;
    if (!records_vm_is_used_by(vm, facts->vm_user))
        g_clear_pointer(&facts->vm_user, object_unref);
    return true;
}

/* Their records follow in a moment. */
static void add_gone_machines(Gathering *gathering, const Shoot *shoot, GPtrArray *records, GPtrArray *at_risk) {
    GoneMachines *table = gathering->examination->gone;
    g_autoptr(GPtrArray) all = table ? gone_machines_list(table, shoot->namespace) : NULL;
    for (guint i = 0; all && i < all->len; i++) {
        const Machine *machine = ((const GoneMachine *)all->pdata[i])->machine;
        bool counts = !machine->vm_is_deleted;
        for (guint j = 0; j < records->len && counts; j++)
            counts = !record_is_releasing(records->pdata[j], machine);
        if (counts)
            g_ptr_array_add(at_risk, object_ref(machine));
    }
}

/* One that still exists is enough, so the rest is not read. A Node that cannot be read counts as there. */
static bool confirm_first(Gathering *gathering, GPtrArray *at_risk, GError **error) {
    while (at_risk->len && (gathering->live & FACT_OTHER_VMS) && !gathering->target_fault) {
        const Object *first = at_risk->pdata[0];
        g_autoptr(Object) live = NULL;
        if (first->kind == KIND_MACHINE)
            break;
        bool is_node = first->kind == KIND_NODE;
        if (!gathering_get(gathering, FACT_OTHER_VMS, QUERY(first->kind, first->namespace, first->name), &live,
                           is_node ? &gathering->target_fault : error))
            return is_node;
        if (live)
            break;
        g_ptr_array_remove_index(at_risk, 0);
    }
    return true;
}

/* Then all of its VMs are meant to go. */
static bool is_being_deleted(Gathering *gathering, const Shoot *shoot) {
    if (gathering_is_terminating(gathering, FACT_NAMESPACE, shoot->namespace))
        return true;
    g_autoptr(GardenerCluster) cluster = NULL;
    if (shoot->policy.seed && !(gathering->unreadable & FACT_OTHER_VMS) &&
        !gathering_get(gathering, FACT_NAMESPACE, QUERY(KIND_GARDENER_CLUSTER, .name = shoot->namespace), &cluster,
                       NULL))
        gathering->unreadable |= FACT_OTHER_VMS;
    return cluster && cluster->state == SHOOT_LEAVING && !cluster->is_migrating;
}

/* Each costs more than the last: a pool of orphans would otherwise go through all Machines and Nodes for every step. */
typedef enum { SEARCH_RECORDS, SEARCH_CACHES, SEARCH_LIVE } Search;

static GPtrArray *find_vms_at_risk(Gathering *gathering, Shoot *shoot, const Machine *orphan, Search search,
                                   GError **error) {
    Look look = {.live = search == SEARCH_LIVE, .not_before = gathering_look(gathering, FACT_OTHER_VMS).not_before};
    g_autoptr(GPtrArray) records = shoot_records_list(shoot, &look, error), machines = NULL, nodes = NULL;
    gathering->requested |= look.requested;
    if (!records)
        return NULL;
    if (search != SEARCH_RECORDS) {
        machines = list_all(gathering, look.live ? NULL : shoot->caches->machines,
                            QUERY(KIND_MACHINE, shoot->namespace), error);
        if (!machines)
            return NULL;
        if (shoot->target && (store_is_filled(shoot->nodes) || !gathering->target_fault))
            nodes = list_all(gathering, shoot->nodes, QUERY(KIND_NODE), &gathering->target_fault);
    }
    GPtrArray *at_risk = collector_find_vms_at_risk(orphan, records, machines, nodes);
    for (guint i = at_risk->len; i-- > 0;)
        if (given_up_nodes_contain(&shoot->given_up_nodes, at_risk->pdata[i]))
            g_ptr_array_remove_index(at_risk, i);
    add_gone_machines(gathering, shoot, records, at_risk);
    if (!confirm_first(gathering, at_risk, error))
        g_clear_pointer(&at_risk, g_ptr_array_unref);
    return at_risk;
}

/* The loop needs only one such VM, and `explain` names them all. Before a stand-in is made, the search is live. */
static GPtrArray *search_vms_at_risk(Gathering *gathering, Shoot *shoot, const Machine *orphan, GError **error) {
    GPtrArray *known = gathering->other_vms;
    if (known && !confirm_first(gathering, known, error))
        return NULL;
    if (known && known->len)
        return g_ptr_array_ref(known);
    Search last = gathering->live & FACT_OTHER_VMS ? SEARCH_LIVE : SEARCH_CACHES;
    for (Search search = gathering->examination->confirms ? SEARCH_RECORDS : SEARCH_CACHES;; search++) {
        g_clear_pointer(&gathering->other_vms, g_ptr_array_unref);
        GPtrArray *found = gathering->other_vms = find_vms_at_risk(gathering, shoot, orphan, search, error);
        if (!found || found->len || search == last)
            return found ? g_ptr_array_ref(found) : NULL;
    }
}

bool gather_other_vms(Gathering *gathering, Shoot *shoot, OrphanFacts *facts, GError **error) {
    g_autoptr(MachineClass) sibling = NULL, confirmed = NULL;
    if (facts->stand_in || !orphan_facts_content(facts) || facts->credentials_gone)
        return true;
    bool live = gathering->live & FACT_OTHER_VMS;
    if (!gather_sibling(gathering, facts, true, &sibling, error) ||
        (sibling && live &&
         !gathering_get(gathering, FACT_OTHER_VMS, QUERY(KIND_MACHINE_CLASS, shoot->namespace, sibling->meta.name),
                        &confirmed, error)))
        return false;
    if (sibling && (!live || (confirmed && confirmed->meta.generation == sibling->meta.generation)))
        return true; /* the collector sees those VMs without us */
    facts->other_vms = search_vms_at_risk(gathering, shoot, facts->machine, error);
    if (!facts->other_vms)
        return false;
    facts->other_vms_are_unknown = !facts->other_vms->len && gathering->target_fault && !store_is_filled(shoot->nodes);
    if (facts->other_vms->len && is_being_deleted(gathering, shoot))
        g_clear_pointer(&facts->other_vms, g_ptr_array_unref);
    return true;
}
