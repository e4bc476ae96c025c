#include "server/shoots/shoot.h"

Shoot *shoot_new(const char *namespace, const Clusters *clusters, const Caches *caches, Tickets *tickets) {
    Shoot *shoot = g_new(Shoot, 1);
    *shoot = (Shoot){.references = 1,
                     .namespace = g_strdup(namespace),
                     .policy = clusters->policy,
                     .control = clusters->control,
                     .caches = caches,
                     .tickets = tickets,
                     .target = clusters->target};
    shoot->policy.namespace = shoot->namespace;
    if (shoot->policy.seed)
        shoot->policy.state_namespace = shoot->namespace;
    return shoot;
}

Shoot *shoot_ref(Shoot *shoot) {
    shoot->references++;
    return shoot;
}

void shoot_unref(Shoot *shoot) {
    if (--shoot->references > 0)
        return;
    shoot_forget(shoot);
    ledger_clear(&shoot->ledger);
    given_up_nodes_clear(&shoot->given_up_nodes);
    breaker_clear(&shoot->breaker);
    if (shoot->own_config) {
        store_free(shoot->nodes);
        kube_client_free(shoot->target);
        kubeconfig_free(shoot->own_config);
    }
    g_free(shoot->probe_fault);
    g_free(shoot->namespace);
    g_free(shoot);
}

void shoot_forget(Shoot *shoot) {
    deletions_clear(&shoot->deletions);
    interlock_clear(&shoot->interlock);
    readings_clear(&shoot->readings);
    ledger_end_term(&shoot->ledger);
    shoot_forget_probes(shoot);
}

void shoot_forget_probes(Shoot *shoot) {
    for (Webhook webhook = 0; webhook < WEBHOOK_COUNT; webhook++)
        shoot->reach[webhook] = REACH_UNTRIED;
    shoot->is_refused = false;
}

Node *shoot_find_node(Store *nodes, const char *provider_id, const char *machine) {
    g_autofree char *vm = node_vm_of(provider_id);
    g_autoptr(GPtrArray) by_vm = store_find(nodes, INDEX_BY(Node, vm), "", vm);
    g_autoptr(GPtrArray) by_label = store_find(nodes, INDEX_BY(Node, machine_name), "", machine);
    GPtrArray *found = by_vm->len ? by_vm : by_label;
    return found->len ? object_ref(found->pdata[0]) : NULL;
}
