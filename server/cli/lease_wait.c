#include "server/cli/lease_wait.h"

#include "server/cli/output.h"

/* Both kinds are renewed every 2 s. An operator should not have to wait out their whole 15 s. */
#define SILENCE_TIMEOUT (5 * SECOND)
#define POLL (250 * MILLISECOND)
#define POLL_PER_LEASE (3 * MILLISECOND) /* a seed's are a heavier list */

static void lease_free(void *data) {
    McmLiveness *lease = data;
    mcm_liveness_clear(lease);
    g_free((char *)lease->namespace);
    g_free((char *)lease->name);
    g_free(lease);
}

GTree *lease_wait_new(void) { return g_tree_new_full(text_compare, NULL, g_free, lease_free); }

McmLiveness *lease_wait_add(GTree *leases, const char *namespace, const char *name) {
    g_autofree char *key = g_strconcat(name, "/", namespace, NULL);
    McmLiveness *lease = g_tree_lookup(leases, key);
    if (!lease) {
        lease = NEW(McmLiveness, g_strdup(namespace), g_strdup(name), .timeout = SILENCE_TIMEOUT);
        g_tree_insert(leases, g_steal_pointer(&key), lease);
    }
    return lease;
}

/* One request reads all that have the same name. Leaves in `due` those that are still undecided. */
static void read_round(GPtrArray *due, KubeClient *client) {
    g_autoptr(GPtrArray) namesakes = g_ptr_array_new();
    for (guint i = 0; i < due->len; i++) {
        const McmLiveness *lease = due->pdata[i];
        g_ptr_array_add(namesakes, due->pdata[i]);
        if (i + 1 < due->len && g_str_equal(((const McmLiveness *)due->pdata[i + 1])->name, lease->name))
            continue;
        mcm_liveness_read(client, namesakes, 0, NULL, NULL, NULL);
        g_ptr_array_set_size(namesakes, 0);
    }
    for (guint i = due->len; i-- > 0;)
        if (((const McmLiveness *)due->pdata[i])->fault || mcm_liveness_state(due->pdata[i]) != MCM_UNPROVEN)
            g_ptr_array_remove_index(due, i);
}

void lease_wait_run(GTree *leases, KubeClient *client) {
    g_autoptr(GPtrArray) due = g_ptr_array_new();
    for (GTreeNode *at = g_tree_node_first(leases); at; at = g_tree_node_next(at))
        g_ptr_array_add(due, g_tree_node_value(at));
    for (read_round(due, client); due->len; read_round(due, client)) {
        const McmLiveness *example = due->pdata[0];
        g_autofree char *text =
            due->len == 1
                ? g_strdup_printf("Waiting up to 5s for a renewal of Lease %s/%s", example->namespace, example->name)
                : g_strdup_printf("Waiting up to 5s for renewals of %u Leases, such as %s/%s", due->len,
                                  example->namespace, example->name);
        output_progress(text);
        g_usleep((gulong)MAX(POLL, MIN(due->len * POLL_PER_LEASE, SECOND)));
    }
    output_progress(NULL);
}
