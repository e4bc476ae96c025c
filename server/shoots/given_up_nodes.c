#include "server/shoots/given_up_nodes.h"

void given_up_nodes_add(GivenUpNodes *nodes, const Object *node) {
    HOLD(&nodes->lock);
    if (!nodes->uids)
        nodes->uids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_hash_table_add(nodes->uids, g_strdup(node->uid));
}

void given_up_nodes_remove(GivenUpNodes *nodes, const Object *node) {
    HOLD(&nodes->lock);
    if (nodes->uids)
        g_hash_table_remove(nodes->uids, node->uid);
}

bool given_up_nodes_contain(GivenUpNodes *nodes, const Object *node) {
    HOLD(&nodes->lock);
    return nodes->uids && g_hash_table_contains(nodes->uids, node->uid);
}

void given_up_nodes_clear(GivenUpNodes *nodes) { g_clear_pointer(&nodes->uids, g_hash_table_unref); }
