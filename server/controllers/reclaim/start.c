#include "server/controllers/reclaim/start.h"

#include "server/base/steady_time.h"
#include "server/controllers/reclaim/assess.h"
#include "server/controllers/reclaim/follow.h"
#include "server/controllers/work.h"
#include "server/shoots/records.h"

#define RECHECK (20 * SECOND) /* Secrets are not watched */
#define MCM_RECHECK (2 * SECOND)
#define MAX_UNDER_WAY 100 /* in a shoot; MCM works on 50 Machines at once */
#define STARTS_AT_ONCE 10 /* then other work gets its turn */

/* With the reads of MCM's Lease and of the key, that stays below one request a second. */
#define TIME_PER_REQUEST (2 * SECOND)
#define REQUESTS_AT_ONCE 4
#define REQUESTS_OF_FAILURE 25              /* of a reclaim that is given up */
#define JITTER_PER_SHOOT (40 * MILLISECOND) /* so that the shoots that wait take turns */

/* What the records of one content wait for. */
typedef struct {
    gint64 look_at; /* monotonic */
    char *secret;   /* their missing credentials, or NULL */
} Wait;

typedef struct {
    GHashTable *waits; /* by feasibility_content_key() */
    bool has_more;     /* the last pass was cut short after its starts */
} Waits;

static void wait_free(void *wait) {
    g_free(((Wait *)wait)->secret);
    g_free(wait);
}

static GHashTable *waits_new(void) { return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, wait_free); }
static void waits_init(void *data) { ((Waits *)data)->waits = waits_new(); }
static void waits_clear(void *data) { g_hash_table_unref(((Waits *)data)->waits); }
static bool waits_are_empty(void *data) { return !g_hash_table_size(((Waits *)data)->waits); }

static const ShootDataType WAITS = {sizeof(Waits), waits_init, waits_clear, waits_are_empty};

/* Returns how long it is until the next request may be sent. */
static gint64 pace_charge(ReclaimPace *pace, int requests) {
    gint64 now = g_get_monotonic_time();
    HOLD(&pace->lock);
    pace->next_at = MAX(pace->next_at, now) + requests * TIME_PER_REQUEST;
    return pace->next_at - now;
}

typedef struct {
    Record *record;
    Wait *wait;
    gint64 look_at; /* the wait's, when the pass began */
    bool has_node;
} Candidate;

static void candidate_free(void *candidate) {
    object_unref(((Candidate *)candidate)->record);
    g_free(candidate);
}

/* A stand-in lets MCM's collector loose, so the VMs whose Nodes need a drain get their Machines first. */
static int by_turn(const void *a, const void *b) {
    const Candidate *left = *(const Candidate *const *)a, *right = *(const Candidate *const *)b;
    if (left->look_at != right->look_at)
        return left->look_at < right->look_at ? -1 : 1;
    if (left->record->failure.count != right->record->failure.count)
        return left->record->failure.count < right->record->failure.count ? -1 : 1;
    return right->has_node - left->has_node;
}

static Wait *carry_over(GHashTable *before, GHashTable *after, const Record *record) {
    g_autofree char *key = feasibility_content_key(record);
    Wait *wait = g_hash_table_lookup(after, key);
    if (wait)
        return wait;
    const Wait *known = g_hash_table_lookup(before, key);
    wait = NEW(Wait, known ? known->look_at : 0, known ? g_strdup(known->secret) : NULL);
    g_hash_table_insert(after, g_steal_pointer(&key), wait);
    return wait;
}

/* The records of ours that nothing in the caches speaks against, or NULL. */
static GPtrArray *find_candidates(Work *work, Waits *waits, GError **error) {
    g_autoptr(GPtrArray) candidates = g_ptr_array_new_with_free_func(candidate_free);
    g_autoptr(GHashTable) before = waits->waits;
    g_autofree char *key = NULL;
    waits->waits = waits_new();
    if (!work->client->policy.reclaim || work->shoot->is_migrating || work->shoot->state == SHOOT_HIBERNATED)
        return g_steal_pointer(&candidates);
    EACH_OF (const Record, record, shoot_records_cached(work->client, RECORDS_BY_NAMESPACE, work->namespace)) {
        g_auto(Feasibility) feasibility = reclaim_assess_machines(work->client, record);
        if (!*record->signature || (!*record->fingerprint && !*record->created_fingerprint) || feasibility.state)
            continue;
        if (!key && !record_key_get(&work->loop->registry->record_key, work->client, &key, error))
            return NULL;
        if (!key) {
            work_again_in(work, MINUTE); /* another replica may just have made it */
            break;
        }
        gint64 backs_off_for = feasibility_retry_at(record) - steady_time_now();
        if (!reclaim_is_ours(work, record, key))
            continue;
        if (backs_off_for > 0) {
            work_again_in(work, backs_off_for);
            continue;
        }
        g_autoptr(Node) node = caches_find_node(work->client->nodes, record->provider_id, record->machine);
        Wait *wait = carry_over(before, waits->waits, record);
        g_ptr_array_add(candidates, NEW(Candidate, object_ref(record), wait, wait->look_at, node != NULL));
    }
    g_ptr_array_sort(candidates, by_turn);
    return g_steal_pointer(&candidates);
}

/* `creation` stays NULL unless the reclaim can finish. While credentials are missing, it asks for those alone. */
static bool prepare_if_ready(Work *work, const Candidate *candidate, Write **creation, int *requests, GError **error) {
    Wait *wait = candidate->wait;
    if (wait->secret) {
        g_autoptr(Object) secret = NULL;
        ReadLog log = {0};
        ReadOptions options = {.not_before = read_recent().not_before, .log = &log};
        bool is_read =
            shoot_get(work->client, QUERY(KIND_SECRET, work->namespace, wait->secret), options, &secret, error);
        *requests += log.requests;
        g_clear_pointer(&log.failures, g_hash_table_unref);
        if (!secret)
            return is_read;
    }
    g_auto(Feasibility) feasibility = {0};
    g_autoptr(Write) prepared = reclaim_prepare(work->client, candidate->record, NULL, error);
    if (!prepared || !reclaim_assess_deletion(work->client, prepared, MCM_ALIVE, &feasibility, requests, error))
        return false;
    g_free(wait->secret);
    wait->secret = g_steal_pointer(&feasibility.secret);
    *creation = feasibility.state == FEASIBILITY_READY ? g_steal_pointer(&prepared) : NULL;
    return true;
}

/* Takes `creation`. */
static bool start(Work *work, const Record *record, Write *creation, bool *has_started, GError **error) {
    g_auto(Plan) plan = {0};
    plan_step(&plan, creation);
    plan_because(&plan, REASON_RECLAIM_PREPARED, "Creating Machine %s/%s, to reclaim the VM \"%s\"", work->namespace,
                 record->machine, record->provider_id);
    bool is_confirmed = false;
    if (work_advances(work, &plan) && !reclaim_confirm(work, record, &is_confirmed, error))
        return false;
    g_autoptr(GError) failure = NULL;
    if ((is_confirmed || !work_advances(work, &plan)) && !work_apply(work, &record->meta, &plan, &failure))
        return kube_error_is_refusal(failure) ? reclaim_note_refusal(work, record, failure->message, error)
                                              : pass_on(&failure, error);
    *has_started = is_confirmed;
    return !is_confirmed || reclaim_follow(work, record->machine, error);
}

/* One pass over a shoot's candidates. */
typedef struct {
    Work *work;
    guint starts;
    int requests; /* that have led to nothing, or may well */
} Pass;

static bool try_one(Pass *pass, const Candidate *candidate, GError **error) {
    Work *work = pass->work;
    g_autoptr(GPtrArray) machines = store_in(work->loop->caches->machines, work->namespace);
    g_auto(Feasibility) feasibility = feasibility_by_machines(candidate->record, machines);
    if (feasibility.state != FEASIBILITY_READY) /* no index finds a providerID that is spelled in another way */
        return true;
    Write *creation = NULL;
    int requests = 0;
    bool has_started = false;
    bool is_done = prepare_if_ready(work, candidate, &creation, &requests, error);
    if (creation) {
        is_done = start(work, candidate->record, creation, &has_started, error);
        requests = reclaim_is_doubtful(work->shoot, candidate->record) ? REQUESTS_OF_FAILURE
                   : has_started                                       ? 0
                                                                       : REQUESTS_AT_ONCE;
    }
    pass->requests += requests;
    pass->starts += has_started;
    candidate->wait->look_at = has_started ? 0 : g_get_monotonic_time() + RECHECK;
    return is_done;
}

/* Returns how long it is worth waiting before the next look; 0 for not at all. */
static gint64 time_to_wait(Work *work, ReclaimPace *pace, const Waits *waits) {
    McmState mcm = work->shoot->mcm.name ? mcm_liveness_state(&work->shoot->mcm) : MCM_ALIVE;
    if (mcm != MCM_ALIVE)
        return mcm == MCM_DOWN ? RECHECK : MCM_RECHECK;
    if (work->client->target && !work->shoot->node_watch->is_up)
        return RECHECK;
    gint64 wait = waits->has_more ? 0 : pace_charge(pace, 0);
    gint64 jitter = registry_count(work->loop->registry) * JITTER_PER_SHOOT;
    return wait ? wait + (gint64)(g_random_double() * (double)jitter) : 0;
}

bool reclaim_start_due(Work *work, ReclaimPace *pace, guint under_way, GError **error) {
    Waits *waits = shoot_data(work->shoot, &WAITS);
    g_autoptr(GPtrArray) candidates = find_candidates(work, waits, error);
    mcm_liveness_set_unsettled(&work->shoot->mcm, "/reclaim", candidates && candidates->len);
    if (!candidates || !candidates->len)
        return candidates != NULL;
    gint64 wait = time_to_wait(work, pace, waits);
    waits->has_more = false;
    if (wait) {
        work_again_in(work, wait);
        return true;
    }

    Pass pass = {.work = work};
    bool is_done = true;
    EACH (const Candidate, candidate, candidates) {
        if (under_way + pass.starts >= (reclaim_is_doubtful(work->shoot, candidate->record) ? 1 : MAX_UNDER_WAY))
            break; /* the end of one brings us back */
        gint64 left = candidate->wait->look_at - g_get_monotonic_time();
        waits->has_more = pass.starts >= STARTS_AT_ONCE;
        if (!is_done || waits->has_more || pass.requests >= REQUESTS_AT_ONCE) {
            work_again_in(work, 0);
            break;
        }
        if (left <= 0)
            is_done = try_one(&pass, candidate, error);
        if (candidate->wait->look_at)
            work_again_in(work, left > 0 ? left : RECHECK);
    }
    pace_charge(pace, pass.requests);
    return is_done;
}
