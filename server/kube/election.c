#include "server/kube/election.h"

#include "server/base/log.h"
#include "server/kube/backoff.h"

#define SUBJECT "Lease/" KEEPER_NAME
#define RENEW_DEADLINE (10 * SECOND) /* we stop writing 5 s before anyone may take over */
#define RENEW_PERIOD (2 * SECOND)
#define CANDIDATE_PERIOD SECOND
#define NOTICE (10 * SECOND)       /* of a takeover. By then the holder has missed two renewals */
#define LEASE_TIMEOUT (3 * SECOND) /* leaves time for more attempts before the deadline */

/* Only the election's thread touches this, until it is joined. */
struct Election {
    ElectionSpec spec;
    char *identity, *fault;
    Sleeper sleeper;
    pthread_t thread;
    Lease *lease;       /* as last seen; NULL when it does not exist */
    gint64 changed_at;  /* when we saw it change, by our own clock */
    gint64 leads_until; /* 0 as a candidate */
    bool lease_is_current;
};

static bool is_ours(const Election *election) {
    return election->lease && g_str_equal(election->lease->holder, election->identity);
}

static void remember(Election *election, Lease *lease) {
    if (!lease || !election->lease ||
        !g_str_equal(lease->meta.resource_version, election->lease->meta.resource_version))
        election->changed_at = g_get_monotonic_time();
    object_unref(election->lease);
    election->lease = lease;
}

static bool read_lease(Election *election, GError **error) {
    Lease *lease;
    if (!kube_get(election->spec.client,
                  QUERY(KIND_LEASE, election->spec.namespace, KEEPER_NAME, .timeout = LEASE_TIMEOUT), &lease, error))
        return false;
    remember(election, lease);
    return true;
}

static bool write_lease(Election *election, const char *holder, GError **error) {
    const Lease *old = election->lease;
    g_autoptr(Write) write =
        write_patch_or_create((const Object *)old, KIND_LEASE, election->spec.namespace, KEEPER_NAME);
    cJSON *body = write->body;
    ShortText now = time_format_micro(g_get_real_time());
    json_set_text(body, holder, "spec", "holderIdentity");
    json_set_text(body, now.text, "spec", "renewTime");
    json_set(body, json_new_integer(DEFAULT_LEASE_DURATION / SECOND), "spec", "leaseDurationSeconds");
    g_autofree char *description = election->spec.describe(election->spec.data);
    json_set_text(body, description, "metadata", "annotations", ANNOTATION_INSTANCE);
    if (!is_ours(election)) {
        json_set_text(body, now.text, "spec", "acquireTime");
        json_set(body, json_new_integer(old ? old->transitions + 1 : 0), "spec", "leaseTransitions");
    }
    Lease *stored = NULL;
    election->lease_is_current =
        kube_write(election->spec.client, write, &(WriteOptions){.timeout = LEASE_TIMEOUT, .result = &stored}, error);
    if (stored)
        remember(election, stored);
    return election->lease_is_current;
}

static void set_term(Election *election, gint64 leads_until) {
    if (leads_until && !election->leads_until)
        log_line(LOG_INFO, SUBJECT, "Leading", "This replica reconciles, as %s", election->identity);
    if (!leads_until && election->leads_until)
        log_line(LOG_WARN, SUBJECT, "LeadershipLost", "This replica stops writing, and goes on answering reviews");
    election->leads_until = leads_until;
    election->spec.on_term(election->spec.data, leads_until);
}

static bool is_free_in(const Election *election, gint64 time) {
    const Lease *lease = election->lease;
    return !lease || !*lease->holder || g_get_monotonic_time() + time - election->changed_at >= lease->duration;
}

static bool campaign(Election *election, GError **error) {
    if (!election->lease_is_current && !read_lease(election, error))
        return false;
    if (!is_ours(election) && !is_free_in(election, 0)) {
        set_term(election, 0);
        if (is_free_in(election, NOTICE))
            election->spec.on_notice(election->spec.data);
        return election->spec.check_holder(election->spec.data, election->lease, error);
    }
    gint64 asked_at = g_get_monotonic_time();
    if (!write_lease(election, election->identity, error))
        return false;
    set_term(election, asked_at + RENEW_DEADLINE);
    return true;
}

static void *run(void *data) {
    Election *election = data;
    int refusals = 0;
    for (gint64 pause = 0; sleeper_sleep(&election->sleeper, pause);) {
        g_autoptr(GError) error = NULL;
        if (campaign(election, &error))
            log_recovery(&election->fault, SUBJECT);
        else if (!kube_error_is_lost_race(error))
            log_fault(&election->fault, SUBJECT, "LeaseFailed", error);
        if (election->leads_until <= g_get_monotonic_time())
            set_term(election, 0);
        refusals = kube_error_is_refusal(error) ? refusals + 1 : 0;
        pause = refusals ? backoff_delay(refusals) : election->lease_is_current ? RENEW_PERIOD : CANDIDATE_PERIOD;
    }
    return NULL;
}

Election *election_start(const ElectionSpec *spec) {
    g_autofree char *unique = g_uuid_string_random();
    Election *election = NEW(Election, .spec = *spec, .identity = g_strconcat(g_get_host_name(), "_", unique, NULL));
    election->thread = thread_start("election", run, election);
    return election;
}

void election_resign(Election *election) {
    sleeper_stop(&election->sleeper);
    pthread_join(election->thread, NULL);
    g_autoptr(GError) error = NULL;
    if (is_ours(election) && !election->lease_is_current)
        read_lease(election, &error);
    if (!error && is_ours(election))
        write_lease(election, "", &error);
    if (error)
        log_line(LOG_WARN, SUBJECT, "LeaseFailed", "The Lease is left to run out: %s", error->message);
    object_unref(election->lease);
    g_free(election->identity);
    g_free(election->fault);
    g_free(election);
}
