#include "server/shoots/mcm_liveness.h"

#include "server/base/steady_time.h"

#define FRESH (3 * SECOND) /* a renewal comes every 2 s, and both times are cut to the second */

typedef struct {
    gint64 since;
    McmState told;
} Dependant;

static bool is_held(const Lease *lease) { return lease && !lease->released; }

/* This and the other static functions are for under the lock. */
static bool is_silent(const McmLiveness *mcm) {
    const Renewals *seen = &mcm->renewals;
    gint64 limit = mcm->timeout ? MIN(mcm->timeout, seen->duration) : seen->duration;
    return seen->duration && seen->read_at - seen->unchanged_since >= limit;
}

/* Alive means renewed after `since`, and within the Lease's duration. */
static McmState judge(const McmLiveness *mcm, gint64 since, gint64 now) {
    const Renewals *seen = &mcm->renewals;
    if (!seen->duration)
        return MCM_UNPROVEN;
    if (!is_held(mcm->lease) || is_silent(mcm))
        return MCM_DOWN;
    bool proven = seen->renewed_after && seen->renewed_after >= since;
    return proven && now - seen->renewed_after < seen->duration ? MCM_ALIVE : MCM_UNPROVEN;
}

/* Between fresh and expired, only another read can tell. */
static void note_age(Renewals *seen, const LeaseRead *read) {
    gint64 age = read->server_clock - read->lease->renewed_at;
    if (!read->server_clock || !read->lease->renewed_at || age < -FRESH)
        return;
    if (age <= FRESH && !read->lease->is_new) /* a new leader describes itself before its watches are up */
        seen->renewed_after = read->asked_at - MAX(age, 0);
    else if (age > seen->duration)
        seen->unchanged_since = read->asked_at - seen->duration;
}

static void note_lease(McmLiveness *mcm, const LeaseRead *read) {
    Renewals *seen = &mcm->renewals;
    const Lease *lease = read->lease;
    bool first = !seen->duration;
    bool renewed = !first && is_held(lease) && lease->renew_time && lease->renew_time != seen->renew_time;
    if (renewed)
        seen->renewed_after = seen->read_at;
    if (first || renewed)
        seen->unchanged_since = read->answered_at;
    if (lease)
        seen->renew_time = lease->renew_time;
    if (is_held(lease) || first)
        seen->duration = is_held(lease) ? lease->duration : DEFAULT_LEASE_DURATION;
    if (first && mcm->timeout && is_held(lease))
        note_age(seen, read);
    seen->read_at = read->asked_at;
    object_unref(mcm->lease);
    mcm->lease = object_ref(lease);
}

static void forget_reads(McmLiveness *mcm) {
    g_clear_pointer(&mcm->lease, object_unref);
    g_clear_error(&mcm->fault);
    mcm->renewals = (Renewals){0};
}

static bool is_wanted(const McmLiveness *mcm) { return mcm->dependants || mcm->unsettled; }

/* After a gap in the reads, the old ones would pass for a silence. */
static void add_machine(McmLiveness *mcm, GHashTable **table, const char *machine, Dependant *dependant) {
    if (!is_wanted(mcm)) {
        forget_reads(mcm);
        sleeper_poke(mcm->poller);
    }
    if (!*table)
        *table = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_hash_table_insert(*table, g_strdup(machine), dependant);
}

static void remove_machine(McmLiveness *mcm, GHashTable **table, const char *machine) {
    if (*table && g_hash_table_remove(*table, machine) && !g_hash_table_size(*table))
        g_clear_pointer(table, g_hash_table_unref);
    if (!is_wanted(mcm))
        forget_reads(mcm);
}

static Dependant *find_dependant(const McmLiveness *mcm, const char *machine) {
    return mcm->dependants ? g_hash_table_lookup(mcm->dependants, machine) : NULL;
}

void mcm_liveness_clear(McmLiveness *mcm) {
    HOLD(&mcm->lock);
    g_clear_pointer(&mcm->dependants, g_hash_table_unref);
    g_clear_pointer(&mcm->unsettled, g_hash_table_unref);
    forget_reads(mcm);
    mcm->silent_at = 0;
}

McmState mcm_liveness_state(McmLiveness *mcm) {
    HOLD(&mcm->lock);
    McmState state = judge(mcm, 0, mcm->renewals.read_at);
    bool is_unknown = mcm->fault && (mcm->timeout || state == MCM_ALIVE); /* an alert must not end for that */
    return is_unknown ? MCM_UNPROVEN : state;
}

gint64 mcm_liveness_renewed_at(McmLiveness *mcm) {
    HOLD(&mcm->lock);
    return mcm->lease ? mcm->lease->renewed_at : 0;
}

McmReport mcm_liveness_ask(McmLiveness *mcm, const char *machine, gint64 now) {
    if (!mcm->name)
        return (McmReport){.state = MCM_ALIVE};
    HOLD(&mcm->lock);
    if (!find_dependant(mcm, machine))
        add_machine(mcm, &mcm->dependants, machine, NEW(Dependant, .since = now));
    Dependant *dependant = find_dependant(mcm, machine);
    dependant->told = judge(mcm, dependant->since, now);
    if (dependant->told == MCM_UNPROVEN)
        sleeper_poke(mcm->poller);
    return (McmReport){dependant->told, mcm->silent_at, mcm->fault ? g_strdup(mcm->fault->message) : NULL};
}

void mcm_liveness_leave(McmLiveness *mcm, const char *machine) {
    HOLD(&mcm->lock);
    remove_machine(mcm, &mcm->dependants, machine);
}

void mcm_liveness_demand_proof(McmLiveness *mcm, const char *machine, gint64 now) {
    HOLD(&mcm->lock);
    Dependant *dependant = find_dependant(mcm, machine);
    if (dependant)
        dependant->since = now;
}

void mcm_liveness_set_unsettled(McmLiveness *mcm, const char *machine, bool is_unsettled) {
    HOLD(&mcm->lock);
    if (is_unsettled && mcm->name)
        add_machine(mcm, &mcm->unsettled, machine, NULL);
    else
        remove_machine(mcm, &mcm->unsettled, machine);
}

bool mcm_liveness_is_awaited(McmLiveness *mcm) {
    HOLD(&mcm->lock);
    if (!mcm->fault && mcm->dependants)
        EACH_IN_TABLE (const Dependant, dependant, mcm->dependants)
            if (dependant->told == MCM_UNPROVEN)
                return true;
    return false;
}

/* A proof is two intervals old before the next replaces it, so a third of the duration keeps it unbroken. */
gint64 mcm_liveness_interval(McmLiveness *mcm) {
    bool is_awaited = mcm_liveness_is_awaited(mcm);
    HOLD(&mcm->lock);
    if (!is_wanted(mcm))
        return 0;
    gint64 duration =
        mcm->renewals.duration ? MIN(mcm->renewals.duration, DEFAULT_LEASE_DURATION) : DEFAULT_LEASE_DURATION;
    return is_awaited ? MIN(SECOND, duration / 5) : duration / 3;
}

GPtrArray *mcm_liveness_observe(McmLiveness *mcm, const LeaseRead *read) {
    GPtrArray *affected = g_ptr_array_new_with_free_func(g_free);
    const GError *fault = read->fault;
    HOLD(&mcm->lock);
    bool was_silent = is_silent(mcm);
    bool fault_changed = g_strcmp0(mcm->fault ? mcm->fault->message : NULL, fault ? fault->message : NULL) != 0;
    g_clear_error(&mcm->fault);
    if (fault)
        mcm->fault = g_error_copy(fault);
    else
        note_lease(mcm, read);
    if (is_silent(mcm))
        mcm->silent_at = read->time_of_day;
    if (!mcm->dependants)
        return affected;

    GHashTableIter each;
    g_hash_table_iter_init(&each, mcm->dependants);
    for (void *name, *value; g_hash_table_iter_next(&each, &name, &value);) {
        Dependant *dependant = value;
        McmState state = judge(mcm, dependant->since, read->answered_at);
        if (state != dependant->told || is_silent(mcm) != was_silent || (fault_changed && state != MCM_ALIVE))
            g_ptr_array_add(affected, g_strdup(name));
        dependant->told = state;
    }
    return affected;
}

bool mcm_liveness_read(KubeClient *client, GPtrArray *all, gint64 timeout, McmListener *listener, void *data,
                       GError **error) {
    const McmLiveness *first = all->pdata[0];
    g_autoptr(Store) leases = store_new(NO_INDEXES, NULL, NULL);
    g_autoptr(GError) fault = NULL;
    gint64 asked_at = g_get_monotonic_time();
    kube_fill(client, QUERY(KIND_LEASE, all->len == 1 ? first->namespace : NULL, first->name, .timeout = timeout),
              leases, &fault);
    LeaseRead read = {NULL, fault, asked_at, g_get_monotonic_time(), steady_time_now(), client->last_date};
    EACH (McmLiveness, mcm, all) {
        g_autoptr(Lease) lease = store_get(leases, mcm->namespace, mcm->name);
        read.lease = lease;
        EACH_OF (const char, machine, mcm_liveness_observe(mcm, &read))
            listener(data, mcm->namespace, machine);
    }
    return pass_on(&fault, error);
}
