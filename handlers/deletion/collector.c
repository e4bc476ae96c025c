#include "handlers/deletion/collector.h"

#include "handlers/machine/node_ownership.h"

#define MAX_DESCRIPTION 450 /* what a plan's text has left for it, but for one more VM */

bool collector_is_sibling(const MachineClass *class, const char *content) {
    if (class->stand_in ||
        !json_same(json_get(json_trusted(class->content), "provider"), json_get(json_trusted(content), "provider")))
        return false;
    g_auto(ClassSecrets) its = class_secrets_of(class->content, class->meta.namespace);
    g_auto(ClassSecrets) ours = class_secrets_of(content, class->meta.namespace);
    return g_strcmp0(its.credentials, ours.credentials) == 0 && !its.user_data_is_out_of_sight;
}

/* Providers list within a region, zone or resource group of the providerSpec. */
bool collector_lists_the_same(const MachineClass *sibling, const char *content) {
    return sibling->location.provider == location_of(json_trusted(content)).provider;
}

/* What Machines and records account for. */
typedef struct {
    GHashTable *vms, *machines;
    GHashTable *nodes;        /* of Machine, by its label */
    GHashTable *former_nodes; /* these names may have been reused, so they count only for a Node without any proof */
} Known;

static void add_known(Known *known, const char *provider_id, const char *machine, const char *former_node) {
    g_hash_table_add(known->vms, node_vm_of(provider_id));
    g_hash_table_add(known->machines, (char *)machine);
    g_hash_table_add(known->former_nodes, (char *)former_node);
}

static bool is_known(const Known *known, const Node *node) {
    const Machine *claimant = g_hash_table_lookup(known->nodes, node->meta.name);
    if (claimant && ownership_of(claimant, node, false) == NODE_UNPROVEN)
        return true;
    if (!*node->vm && !*node->machine_name)
        return g_hash_table_contains(known->former_nodes, node->meta.name);
    return (*node->vm && g_hash_table_contains(known->vms, node->vm)) ||
           (*node->machine_name && g_hash_table_contains(known->machines, node->machine_name));
}

GPtrArray *collector_find_vms_at_risk(const Machine *orphan, GPtrArray *records, GPtrArray *machines,
                                      GPtrArray *nodes) {
    GPtrArray *at_risk = views_new();
    g_autoptr(GHashTable) vms = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) machine_names = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) node_names = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) former_names = g_hash_table_new(g_str_hash, g_str_equal);
    Known known = {vms, machine_names, node_names, former_names};
    g_autoptr(GHashTable) reclaimed = g_hash_table_new(g_str_hash, g_str_equal);
    EACH (const Machine, machine, machines)
        if (machine->is_reclaim)
            g_hash_table_add(reclaimed, (char *)machine->provider_id);
    if (orphan->is_reclaim)
        g_hash_table_add(reclaimed, (char *)orphan->provider_id);
    EACH (const Record, record, records) {
        add_known(&known, record->provider_id, record->machine, record->node);
        if (record_trigger_may_keep_vm(record->trigger) && !record_is_releasing(record, orphan) &&
            !g_hash_table_contains(reclaimed, record->provider_id))
            g_ptr_array_add(at_risk, object_ref(record));
    }
    for (guint i = 0; nodes && i < machines->len; i++) {
        const Machine *machine = machines->pdata[i];
        add_known(&known, machine->provider_id, machine->meta.name, machine->disowned_node);
        g_hash_table_insert(node_names, (char *)machine->node_name, (Machine *)machine);
    }
    EACH (const Node, node, nodes)
        if (node->is_made_by_mcm && !node->meta.deleted_at && !is_known(&known, node))
            g_ptr_array_add(at_risk, object_ref(node));
    return at_risk;
}

bool collector_has_vms_at_risk(const OrphanFacts *facts) { return facts->other_vms && facts->other_vms->len; }

static void describe_vm(GString *text, const Object *evidence) {
    if (evidence->kind == KIND_RECORD)
        g_string_append_printf(text, "%s (ConfigMap %s/%s)", ((const Record *)evidence)->provider_id,
                               evidence->namespace, evidence->name);
    else if (evidence->kind == KIND_NODE)
        g_string_append_printf(text, "the VM of Node %s", evidence->name);
    else
        g_string_append_printf(text, "%s (its record is being written)", ((const Machine *)evidence)->provider_id);
}

char *collector_describe(GPtrArray *other_vms) {
    GString *text = g_string_new(" Restoring the class would destroy these VMs too. If they may go, delete their "
                                 "records or Nodes, and a stand-in is made: ");
    guint named = 0;
    for (; named < other_vms->len && text->len < MAX_DESCRIPTION; named++)
        describe_vm(g_string_append(text, named ? ", " : ""), other_vms->pdata[named]);
    if (named < other_vms->len)
        g_string_append_printf(text, ", and %u more", other_vms->len - named);
    return g_string_free(g_string_append_c(text, '.'), FALSE);
}
