#include "server/controllers/certificates/controller.h"

#include "certs/secret.h"
#include "handlers/certificates/ca_bundle.h"
#include "server/base/log.h"
#include "server/kube/backoff.h"
#include "server/webhook/keypair.h"

#define MAX_SETTLE_TIME MINUTE        /* for every API server to have seen a new caBundle */
#define MIN_PAUSE (250 * MILLISECOND) /* between passes, should something else write caBundle too */

typedef struct {
    KubeClient *client;
    Query query;
    WholeObject *object; /* during a pass; NULL when missing or out of reach */
    bool is_known;
} Configuration;

/* Listeners only read the constants and poke the sleeper. The rest is the thread's. */
struct CertSecret {
    const Clusters *clusters;
    Seed *seed; /* or NULL */
    gint64 lifetime;
    Query secret;
    char *subject, *control_name, *target_name, *service_host;
    Configuration configurations[4];
    size_t configuration_count;
    Sleeper sleeper;
    pthread_t thread;
    char *trusted_bundle;
    gint64 trusted_since; /* when every configuration was first seen with trusted_bundle */
    char *fault, *pending_shoot;
};

static void keep_first(GError **first, GError *error) {
    if (*first)
        g_clear_error(&error);
    else
        *first = error;
}

/* One cluster's fault must not keep the other from being served, so these note it in `fault` and go on. */
static void read_configurations(CertSecret *certs, GError **fault) {
    for (size_t i = 0; i < certs->configuration_count; i++) {
        Configuration *configuration = &certs->configurations[i];
        GError *error = NULL;
        g_clear_pointer(&configuration->object, object_unref);
        configuration->is_known =
            kube_get(configuration->client, &configuration->query, &configuration->object, &error);
        if (!configuration->is_known)
            keep_first(fault, error);
    }
}

static void decide(const CertSecret *certs, const Configuration *configuration, const char *bundle, Plan *plan,
                   GError **error) {
    if (!certs->seed) {
        if (configuration->object)
            ca_bundle_decide(configuration->object, bundle, plan);
        return;
    }
    Registration registration;
    if (!seed_registration(certs->seed, &registration)) {
        g_set_error(error, KUBE_ERROR, seed_lacks_owner(certs->seed) ? KUBE_ERROR_FAILED : KUBE_ERROR_CONFLICT,
                    "the ClusterRole of --owner-role is not there, so nothing is installed");
        return;
    }
    registration.bundle = bundle;
    if (configuration->is_known)
        registration_decide(&registration, configuration->query.kind, configuration->object, plan);
    object_unref((void *)registration.owner);
}

static bool shoots_have(CertSecret *certs, const CertificateSet *set) {
    g_autofree char *pending_shoot = NULL;
    if (!certs->seed || seed_bundle_is_applied(certs->seed, set->bundle, &pending_shoot))
        return true;
    if (set->next_ca.certificate && pending_shoot && g_strcmp0(pending_shoot, certs->pending_shoot) != 0)
        log_line(LOG_INFO, certs->subject, "RotationWaiting",
                 "The next CA waits for ManagedResource %s/" KEEPER_NAME " to be applied", pending_shoot);
    g_free(certs->pending_shoot);
    certs->pending_shoot = set->next_ca.certificate ? g_steal_pointer(&pending_shoot) : NULL;
    return false;
}

/* Returns whether all had the bundle already. */
static bool publish(CertSecret *certs, const char *bundle, GError **fault) {
    bool had_it = true;
    for (size_t i = 0; i < certs->configuration_count; i++) {
        const Configuration *configuration = &certs->configurations[i];
        g_auto(Plan) plan = {0};
        GError *error = NULL;
        decide(certs, configuration, bundle, &plan, &error);
        if (!plan.write) {
            keep_first(fault, error);
            continue;
        }
        had_it = false;
        g_autofree char *subject = resource_subject(configuration->query.kind, "", configuration->query.name);
        if (kube_write(configuration->client, plan.write, NULL, &error))
            log_line(LOG_INFO, subject, "CABundleWritten", "Wrote %s in the %s cluster",
                     certs->seed ? "the webhooks and their caBundle" : "caBundle", configuration->client->cluster);
        else
            keep_first(fault, error);
    }
    return had_it;
}

static GPtrArray *wanted_hosts(const CertSecret *certs) {
    g_autoptr(GPtrArray) named = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(named, g_strdup(certs->service_host));
    Registration registration = {0};
    if (certs->seed) {
        seed_registration(certs->seed, &registration);
        registration_list_hosts(&registration, named);
        object_unref((void *)registration.owner);
    }
    for (size_t i = 0; i < certs->configuration_count && !certs->seed; i++)
        if (certs->configurations[i].object)
            ca_bundle_list_hosts(certs->configurations[i].object, named);
    GPtrArray *hosts = g_ptr_array_new_with_free_func(g_free);
    EACH (const char, host, named)
        if (x509_is_host(host) && !g_ptr_array_find_with_equal_func(hosts, host, g_str_equal, NULL))
            g_ptr_array_add(hosts, g_strdup(host));
    g_ptr_array_add(hosts, NULL);
    return hosts;
}

static bool store(CertSecret *certs, const WholeObject *secret, const CertificateSet *set, GError **error) {
    g_autoptr(Write) write =
        write_patch_or_create((const Object *)secret, KIND_SECRET, certs->secret.namespace, certs->secret.name);
    certificate_secret_write(set, secret != NULL, write->body);
    return kube_write(certs->clusters->control, write, NULL, error);
}

static gint64 settle_time(const CertSecret *certs) { return MIN(MAX_SETTLE_TIME, certs->lifetime / 10); }

static bool rotate(CertSecret *certs, CertificateSet *set, Rotation *rotation, GError **error) {
    g_autoptr(WholeObject) secret = NULL;
    if (!kube_get(certs->clusters->control, &certs->secret, &secret, error) ||
        !certificate_secret_read(json_trusted(secret ? secret->json : ""), set, error))
        return false;
    if (g_strcmp0(set->bundle, certs->trusted_bundle) != 0)
        certs->trusted_since = 0;
    g_autoptr(GPtrArray) hosts = wanted_hosts(certs);
    RotationFacts facts = {.hosts = (const char *const *)hosts->pdata,
                           .now = kube_client_now(certs->clusters->control), /* the API server judges the certificate */
                           .lifetime = certs->lifetime,
                           .bundle_is_trusted = certs->trusted_since &&
                                                g_get_monotonic_time() - certs->trusted_since >= settle_time(certs)};
    if (!rotation_advance(set, &facts, rotation, error))
        return false;
    if (!rotation->change)
        return true;
    if (!store(certs, secret, set, error))
        return false;
    log_line(LOG_INFO, certs->subject, "Rotated", "%s", rotation->change);
    return true;
}

/* The configurations are read before the Secret. A replica can then never put an older bundle over a newer
 * one: the newer one's write would have moved the version that it holds. Returns when to come back. */
static gint64 pass(CertSecret *certs, GError **fault) {
    g_auto(CertificateSet) set = {0};
    Rotation rotation;
    GError *error = NULL;
    read_configurations(certs, fault);
    if (*fault)
        certs->trusted_since = 0;
    if (!rotate(certs, &set, &rotation, &error)) {
        g_clear_error(fault);
        *fault = error;
        return HOUR;
    }
    bool all_had_it = publish(certs, set.bundle, fault);
    if (!all_had_it || *fault || rotation.change || !shoots_have(certs, &set)) {
        certs->trusted_since = 0;
    } else if (!certs->trusted_since) {
        certs->trusted_since = g_get_monotonic_time();
        g_free(certs->trusted_bundle);
        certs->trusted_bundle = g_strdup(set.bundle);
    }
    return MIN(rotation.due_at - kube_client_now(certs->clusters->control),
               set.next_ca.certificate ? settle_time(certs) : HOUR);
}

static void *run(void *data) {
    CertSecret *certs = data;
    int failures = 0;
    for (gint64 pause = 0; sleeper_sleep(&certs->sleeper, pause);) {
        g_autoptr(GError) fault = NULL;
        pause = pass(certs, &fault);
        failures = fault ? failures + 1 : 0;
        if (!fault)
            log_recovery(&certs->fault, certs->subject);
        else if (!kube_error_is_lost_race(fault) && !kube_error_is(fault, KUBE_ERROR_STOPPED))
            log_fault(&certs->fault, certs->subject, "RotationFailed", fault);
        if (fault)
            pause = MIN(pause, backoff_delay(failures));
        sleeper_sleep(&certs->clusters->control->stop, MIN_PAUSE);
    }
    return NULL;
}

static void on_configuration(void *certs, G_GNUC_UNUSED const void *old, G_GNUC_UNUSED const void *now) {
    sleeper_poke(&((CertSecret *)certs)->sleeper);
}

static void on_secret(void *data, G_GNUC_UNUSED const void *old, const void *now) {
    CertSecret *certs = data;
    g_auto(CertificateSet) set = {0};
    g_autoptr(GError) error = NULL;
    certificate_secret_read(json_trusted(now ? ((const WholeObject *)now)->json : ""), &set, NULL);
    if (certs->seed && now && set.bundle)
        seed_set_certificates(certs->seed, ((const Object *)now)->uid, set.bundle);
    if (set.serving.certificate && !keypair_serve(&set.serving, certs->subject, &error))
        log_line(LOG_ERROR, certs->subject, "CertificateRejected", "%s", error->message);
    sleeper_poke(&certs->sleeper);
}

static void on_owner(void *certs) { sleeper_poke(&((CertSecret *)certs)->sleeper); }

static void add_configuration(CertSecret *certs, Watcher *watcher, const char *label, KubeClient *client, Kind kind,
                              const char *name) {
    Configuration *configuration = &certs->configurations[certs->configuration_count++];
    *configuration =
        (Configuration){.client = client, .query = *QUERY(kind, .name = name, .parse = whole_object_parse)};
    watcher_follow(watcher, label, client, QUERY(kind, .name = name), on_configuration, certs);
}

CertSecret *cert_secret_new(const Clusters *clusters, const Options *options, Watcher *watcher, Seed *seed) {
    const char *namespace = clusters->policy.state_namespace;
    CertSecret *certs =
        NEW(CertSecret, .clusters = clusters, .seed = seed, .lifetime = options->cert_lifetime,
            .secret = *QUERY(KIND_SECRET, namespace, options->cert_secret, .parse = whole_object_parse),
            .subject = resource_subject(KIND_SECRET, namespace, options->cert_secret),
            .control_name = seed ? g_strdup(SEED_WEBHOOKS) : g_strconcat(KEEPER_NAME ".", namespace, NULL),
            .target_name = g_strconcat(KEEPER_NAME "-nodes.", namespace, NULL),
            .service_host = g_strconcat(KEEPER_NAME ".", namespace, ".svc", NULL));
    watcher_follow(watcher, "certificate", clusters->control, &certs->secret, on_secret, certs);
    if (seed)
        seed_follow_owner(seed, on_owner, certs);
    if (options->machine_controller) {
        add_configuration(certs, watcher, "mutating-webhooks", clusters->control, KIND_MUTATING_WEBHOOKS,
                          certs->control_name);
        add_configuration(certs, watcher, "validating-webhooks", clusters->control, KIND_VALIDATING_WEBHOOKS,
                          certs->control_name);
    }
    if (options->machine_controller && clusters->target) {
        add_configuration(certs, watcher, "mutating-node-webhooks", clusters->target, KIND_MUTATING_WEBHOOKS,
                          certs->target_name);
        add_configuration(certs, watcher, "validating-node-webhooks", clusters->target, KIND_VALIDATING_WEBHOOKS,
                          certs->target_name);
    }
    return certs;
}

void cert_secret_start(CertSecret *certs) { certs->thread = thread_start("certificates", run, certs); }

void cert_secret_stop(CertSecret *certs) {
    sleeper_stop(&certs->sleeper);
    pthread_join(certs->thread, NULL);
}

void cert_secret_free(CertSecret *certs) {
    for (size_t i = 0; i < certs->configuration_count; i++)
        object_unref(certs->configurations[i].object);
    char *strings[] = {certs->subject,        certs->control_name, certs->target_name,  certs->service_host,
                       certs->trusted_bundle, certs->fault,        certs->pending_shoot};
    for (size_t i = 0; i < G_N_ELEMENTS(strings); i++)
        g_free(strings[i]);
    g_free(certs);
}
