#include "handlers/diagnosis/nodes.h"

#include "handlers/machine/node_ownership.h"

#define SHORT_DRAIN (30 * SECOND) /* MCM passes through the drain also for a Machine that never had a Node */

static void node_finding_free(void *data) {
    NodeFinding *one = data;
    g_free(one->namespace);
    g_free(one->name);
    g_free(one->uid);
    finding_clear(&one->finding);
    g_free(one);
}

GPtrArray *node_findings_new(void) { return g_ptr_array_new_with_free_func(node_finding_free); }

NodeFinding *node_findings_add(GPtrArray *findings, const char *namespace, const char *name, const char *uid) {
    NodeFinding *one = NEW(NodeFinding, g_strdup(namespace), g_strdup(name), .uid = g_strdup(uid));
    g_ptr_array_add(findings, one);
    return one;
}

static bool should_have_node(const Machine *machine, gint64 now) {
    if (!*machine->node_name)
        return false;
    if (machine->meta.deleted_at)
        return machine->task == TASK_DRAIN && now >= machine->meta.deleted_at + SHORT_DRAIN;
    return g_strv_contains(KEYS("Running", "Unknown"), machine->phase);
}

static bool has_any_of_their_nodes(GPtrArray *nodes, GPtrArray *machines) {
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    EACH (Node, node, nodes)
        g_hash_table_insert(by_name, (char *)node->meta.name, node);
    EACH (const Machine, machine, machines) {
        const Node *node = g_hash_table_lookup(by_name, machine->node_name);
        if (node && ownership_of(machine, node, false) != NODE_OF_ANOTHER_VM)
            return true;
    }
    return false;
}

static bool is_established(const Node *node, gint64 now) {
    return node->is_made_by_mcm && now >= node->meta.created_at + MCM_RESYNC;
}

bool nodes_are_of_another_cluster(GPtrArray *nodes, GPtrArray *machines, gint64 now) {
    if (!machines || !machines->len || has_any_of_their_nodes(nodes, machines))
        return false;
    EACH (const Machine, machine, machines)
        if (should_have_node(machine, now))
            return true;
    EACH (const Node, node, nodes)
        if (is_established(node, now) && !node->is_given_up && !node->meta.deleted_at)
            return true;
    return false;
}

/* A healthy Node may be another MCM's, unless the cluster is known to be ours or its own MCM has given the Node up. */
static bool is_left_behind_without_machine(const Node *node, bool is_our_cluster, gint64 now) {
    if (node->meta.deleted_at)
        return now >= node->meta.deleted_at + MCM_RESYNC;
    return node->is_given_up || (is_our_cluster && is_established(node, now));
}

static void describe(const Node *node, Finding *finding) {
    if (node->meta.deleted_at) {
        finding->since = node->meta.deleted_at;
        plan_because(&finding->plan, REASON_NODE_LEFT_BEHIND, "Node %s has no Machine, and its deletion is held by %s",
                     node->meta.name, node->meta.finalizers);
        plan_next(&finding->plan, "Make sure that its VM is gone, then remove the finalizer.");
        finding_advise_unblock(finding, &node->meta);
    } else {
        plan_because(&finding->plan, REASON_NODE_LEFT_BEHIND,
                     "Node %s was made for a pool, and has no Machine, so MCM neither updates nor replaces it",
                     node->meta.name);
        plan_next(&finding->plan, "Nothing, if the shoot is being migrated or restored. Otherwise drain the Node, "
                                  "delete its VM at the provider, and then delete the Node.");
        finding_advise_on_node(finding, node->meta.name, "delete", "--wait=false");
    }
}

void nodes_find_left_behind(GPtrArray *findings, const char *namespace, GPtrArray *nodes, GPtrArray *machines,
                            gint64 now) {
    bool is_our_cluster = has_any_of_their_nodes(nodes, machines);
    g_autoptr(GHashTable) named = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) unlabelled = g_ptr_array_new();
    EACH (Machine, machine, machines)
        if (*machine->node_name)
            g_hash_table_add(named, (char *)machine->node_name);
        else
            g_ptr_array_add(unlabelled, machine);
    EACH (const Node, node, nodes) {
        bool has_machine = g_hash_table_contains(named, node->meta.name);
        if (has_machine || !is_left_behind_without_machine(node, is_our_cluster, now))
            continue;
        EACH (const Machine, machine, unlabelled)
            has_machine |= ownership_of(machine, node, false) == NODE_IS_ITS_OWN;
        if (!has_machine)
            describe(node, &node_findings_add(findings, namespace, node->meta.name, node->meta.uid)->finding);
    }
}
