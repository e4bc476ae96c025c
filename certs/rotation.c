#include "certs/rotation.h"

#define MAX_HOSTS 16 /* names come from webhook configurations, which a target cluster's owner can edit */

void certificate_set_clear(CertificateSet *set) {
    pem_pair_clear(&set->serving);
    pem_pair_clear(&set->ca);
    pem_pair_clear(&set->next_ca);
    g_clear_pointer(&set->bundle, g_free);
}

/* The moment with 1/`parts` of the pair's life left, or with 0 its end. It is 0 for a pair that cannot be used, as when
 * a replica whose clock ran ahead has issued it. */
static gint64 last_part(const PemPair *pair, int parts, gint64 now) {
    Validity validity;
    if (!x509_check_pair(pair, &validity, NULL) || x509_is_not_valid_yet(validity, now))
        return 0;
    return validity.not_after - (parts ? (validity.not_after - validity.not_before) / parts : 0);
}

static gint64 expiry(const PemPair *pair, gint64 now) { return last_part(pair, 0, now); }

static gint64 renewal_time(const PemPair *pair, gint64 now) { return last_part(pair, 3, now); }

/* A cluster that never takes the new bundle must not make the others lose the webhook too. */
static gint64 forced_switch_time(const PemPair *ca, gint64 now) { return last_part(ca, 30, now); }

static bool advance_ca(CertificateSet *set, const RotationFacts *facts, Rotation *rotation, GError **error) {
    gint64 now = facts->now, lifetime = CA_LIFETIME_FACTOR * facts->lifetime;
    bool has_next = forced_switch_time(&set->next_ca, now) > now;
    if (has_next && (facts->bundle_is_trusted || forced_switch_time(&set->ca, now) <= now)) {
        pem_pair_clear(&set->ca);
        set->ca = set->next_ca;
        set->next_ca = (PemPair){0};
        rotation->change = "Switched to the next CA";
    } else if (expiry(&set->ca, now) <= now) {
        pem_pair_clear(&set->next_ca);
        rotation->change = "Issued a CA";
        return x509_issue_ca(now, lifetime, &set->ca, error);
    } else if (!has_next && renewal_time(&set->ca, now) <= now) {
        rotation->change = "Issued the next CA";
        return x509_issue_ca(now, lifetime, &set->next_ca, error);
    }
    return true;
}

static bool serving_is_due(const CertificateSet *set, const RotationFacts *facts) {
    for (const char *const *host = facts->hosts; *host; host++)
        if (!x509_covers(set->serving.certificate, *host))
            return true;
    if (!x509_is_signed_by(set->serving.certificate, set->ca.certificate))
        return true;
    /* One that already ends with its CA gains nothing from a renewal, and waits for the next CA. */
    return renewal_time(&set->serving, facts->now) <= facts->now &&
           expiry(&set->serving, facts->now) < expiry(&set->ca, facts->now);
}

/* Names that the old certificate had are kept: their configuration may only be out of reach. */
static bool renew_serving(CertificateSet *set, const RotationFacts *facts, GError **error) {
    g_autoptr(GPtrArray) former = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) hosts = g_ptr_array_new();
    x509_list_hosts(set->serving.certificate, former);
    for (const char *const *host = facts->hosts; *host; host++)
        g_ptr_array_add(hosts, (char *)*host);
    for (guint i = 0; i < former->len && hosts->len < MAX_HOSTS; i++)
        if (x509_is_host(former->pdata[i]) && !g_strv_contains(facts->hosts, former->pdata[i]))
            g_ptr_array_add(hosts, former->pdata[i]);
    g_ptr_array_add(hosts, NULL);
    return x509_issue_serving(&set->ca, (const char *const *)hosts->pdata, facts->now, facts->lifetime, &set->serving,
                              error);
}

static void update_bundle(CertificateSet *set, gint64 now, Rotation *rotation) {
    g_autofree char *all =
        g_strconcat(set->bundle ? set->bundle : "", "\n", set->ca.certificate, "\n", set->next_ca.certificate, NULL);
    g_autofree char *wanted = x509_unexpired(all, now);
    g_autofree char *present = x509_unexpired(set->bundle, now);
    if (!rotation->change && g_str_equal(wanted, present))
        return; /* an expired CA does no harm, and leaves with the next change */
    g_free(set->bundle);
    set->bundle = g_steal_pointer(&wanted);
    if (!rotation->change)
        rotation->change = "Restored the CA bundle";
}

bool rotation_advance(CertificateSet *set, const RotationFacts *facts, Rotation *rotation, GError **error) {
    *rotation = (Rotation){0};
    if (!advance_ca(set, facts, rotation, error))
        return false;
    if (serving_is_due(set, facts)) {
        if (!rotation->change)
            rotation->change = "Renewed the serving certificate";
        if (!renew_serving(set, facts, error))
            return false;
    }
    update_bundle(set, facts->now, rotation);
    gint64 ca_due =
        set->next_ca.certificate ? forced_switch_time(&set->ca, facts->now) : renewal_time(&set->ca, facts->now);
    gint64 serving_due = renewal_time(&set->serving, facts->now);
    rotation->due_at = serving_due > facts->now ? MIN(ca_due, serving_due) : ca_due;
    return true;
}
