#include "server/cli/leases.h"

#include "server/cli/output.h"
#include "server/cli/sources.h"

/* Both kinds are renewed every 2 s. An operator should not have to wait out their whole 15 s. */
#define PATIENCE (5 * SECOND)
#define POLL (250 * MILLISECOND)
#define POLL_PER_LEASE (3 * MILLISECOND) /* a seed's are a heavier list */

struct Leases {
    KubeClient *client;
    GHashTable *by_name; /* name -> namespace -> WatchedLease */
};

static void watched_free(void *data) {
    WatchedLease *watched = data;
    g_free(watched->namespace);
    g_free(watched->name);
    object_unref(watched->lease);
    g_clear_error(&watched->fault);
    g_free(watched);
}

Leases *leases_new(KubeClient *client) {
    Leases leases = {client,
                     g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_hash_table_unref)};
    return g_memdup2(&leases, sizeof leases);
}

void leases_free(Leases *leases) {
    g_hash_table_unref(leases->by_name);
    g_free(leases);
}

static void observe(WatchedLease *watched, const Lease *lease, const GError *fault, gint64 asked_at) {
    g_clear_error(&watched->fault);
    if (fault) {
        watched->fault = g_error_copy(fault);
        watched->pulse = (Pulse){0};
        return;
    }
    object_unref(watched->lease);
    watched->lease = object_ref(lease);
    pulse_observe(&watched->pulse, lease, asked_at, g_get_monotonic_time());
}

const WatchedLease *leases_add(Leases *leases, const char *namespace, const char *name, const Lease *seen) {
    GHashTable *namesakes = g_hash_table_lookup(leases->by_name, name);
    if (!namesakes) {
        namesakes = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, watched_free);
        g_hash_table_insert(leases->by_name, g_strdup(name), namesakes);
    }
    WatchedLease *watched = g_hash_table_lookup(namesakes, namespace);
    if (!watched) {
        watched = g_new(WatchedLease, 1);
        *watched = (WatchedLease){.namespace = g_strdup(namespace), .name = g_strdup(name)};
        g_hash_table_insert(namesakes, watched->namespace, watched);
    }
    if (seen)
        observe(watched, seen, NULL, g_get_monotonic_time());
    return watched;
}

McmState leases_state(const WatchedLease *watched) {
    const Pulse *pulse = &watched->pulse;
    if (!pulse->duration)
        return MCM_UNPROVEN;
    if (!pulse->held || pulse->read_at - pulse->unchanged_since >= MIN(PATIENCE, pulse->duration))
        return MCM_DOWN;
    return pulse->renewed_after ? MCM_ALIVE : MCM_UNPROVEN;
}

/* One request reads all that have the same name. */
static void read_namesakes(KubeClient *client, GPtrArray *watched) {
    const WatchedLease *first = watched->pdata[0];
    g_autoptr(GError) fault = NULL;
    gint64 asked_at = g_get_monotonic_time();
    g_autoptr(Store) found = store_new(NO_INDEXES, NULL, NULL);
    store_fill(found, client, QUERY(KIND_LEASE, watched->len == 1 ? first->namespace : NULL, first->name), &fault);
    for (guint i = 0; i < watched->len; i++) {
        WatchedLease *one = watched->pdata[i];
        g_autoptr(Lease) lease = store_get(found, one->namespace, one->name);
        observe(one, lease, fault, asked_at);
    }
}

static bool is_undecided(const WatchedLease *watched) {
    return !watched->fault && leases_state(watched) == MCM_UNPROVEN;
}

/* Returns how many are still undecided, and one of them. */
static guint read_round(Leases *leases, bool all, const WatchedLease **example) {
    guint left = 0;
    GHashTableIter names, each;
    g_hash_table_iter_init(&names, leases->by_name);
    for (void *namesakes; g_hash_table_iter_next(&names, NULL, &namesakes);) {
        g_autoptr(GPtrArray) due = g_ptr_array_new();
        g_hash_table_iter_init(&each, namesakes);
        for (void *watched; g_hash_table_iter_next(&each, NULL, &watched);)
            if (all || is_undecided(watched))
                g_ptr_array_add(due, watched);
        if (due->len)
            read_namesakes(leases->client, due);
        for (guint i = 0; i < due->len; i++) {
            if (is_undecided(due->pdata[i])) {
                left++;
                *example = due->pdata[i];
            }
        }
    }
    return left;
}

void leases_wait(Leases *leases) {
    const WatchedLease *example = NULL;
    for (guint left = read_round(leases, true, &example); left; left = read_round(leases, false, &example)) {
        g_autofree char *text = left == 1 ? g_strdup_printf("Waiting up to 5s for a renewal of Lease %s/%s",
                                                            example->namespace, example->name)
                                          : g_strdup_printf("Waiting up to 5s for renewals of %u Leases, such as %s/%s",
                                                            left, example->namespace, example->name);
        output_progress(text);
        g_usleep((gulong)MAX(POLL, MIN(left * POLL_PER_LEASE, SECOND)));
    }
    output_progress(NULL);
}
