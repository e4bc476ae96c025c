#include "server/controllers/cert_secret.h"

#include "certs/secret.h"
#include "handlers/reconcile/ca_bundle.h"
#include "server/kube/backoff.h"
#include "server/kube/watcher.h"
#include "server/log.h"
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
    char *fault, *laggard;
};

static void keep_first(GError **first, GError *error) {
    if (*first)
        g_clear_error(&error);
    else
        *first = error;
}

/* One cluster's fault must not keep the other from being served, so these note it in `fault` and go on. */
static void read_configurations(CertSecret *manager, GError **fault) {
    for (size_t i = 0; i < manager->configuration_count; i++) {
        Configuration *configuration = &manager->configurations[i];
        GError *error = NULL;
        g_clear_pointer(&configuration->object, object_unref);
        configuration->is_known =
            kube_get(configuration->client, &configuration->query, &configuration->object, &error);
        if (!configuration->is_known)
            keep_first(fault, error);
    }
}

static void decide(const CertSecret *manager, const Configuration *configuration, const char *bundle, Plan *plan,
                   GError **error) {
    if (!manager->seed) {
        if (configuration->object)
            ca_bundle_decide(configuration->object, bundle, plan);
        return;
    }
    Registration registration;
    if (!seed_registration(manager->seed, &registration)) {
        g_set_error(error, KUBE_ERROR, seed_lacks_owner(manager->seed) ? KUBE_ERROR_FAILED : KUBE_ERROR_CONFLICT,
                    "the ClusterRole of --owner-role is not there, so nothing is installed");
        return;
    }
    registration.bundle = bundle;
    if (configuration->is_known)
        registration_decide(&registration, configuration->query.kind, configuration->object, plan);
    object_unref((void *)registration.owner);
}

static bool shoots_have(CertSecret *manager, const CertificateSet *set) {
    g_autofree char *laggard = NULL;
    if (!manager->seed || seed_has_spread(manager->seed, set->bundle, &laggard))
        return true;
    if (set->next_ca.certificate && laggard && g_strcmp0(laggard, manager->laggard) != 0)
        log_line(LOG_INFO, manager->subject, "RotationWaiting",
                 "The next CA waits for ManagedResource %s/" KEEPER_NAME " to be applied", laggard);
    g_free(manager->laggard);
    manager->laggard = set->next_ca.certificate ? g_steal_pointer(&laggard) : NULL;
    return false;
}

/* Returns whether all had the bundle already. */
static bool publish(CertSecret *manager, const char *bundle, GError **fault) {
    bool had_it = true;
    for (size_t i = 0; i < manager->configuration_count; i++) {
        const Configuration *configuration = &manager->configurations[i];
        g_auto(Plan) plan = {0};
        GError *error = NULL;
        decide(manager, configuration, bundle, &plan, &error);
        if (!plan.write) {
            keep_first(fault, error);
            continue;
        }
        had_it = false;
        g_autofree char *subject = resource_subject(configuration->query.kind, "", configuration->query.name);
        if (kube_write(configuration->client, plan.write, NULL, &error))
            log_line(LOG_INFO, subject, "CABundleWritten", "Wrote %s in the %s cluster",
                     manager->seed ? "the webhooks and their caBundle" : "caBundle", configuration->client->cluster);
        else
            keep_first(fault, error);
    }
    return had_it;
}

static GPtrArray *wanted_hosts(const CertSecret *manager) {
    g_autoptr(GPtrArray) named = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(named, g_strdup(manager->service_host));
    Registration registration = {0};
    if (manager->seed) {
        seed_registration(manager->seed, &registration);
        registration_list_hosts(&registration, named);
        object_unref((void *)registration.owner);
    }
    for (size_t i = 0; i < manager->configuration_count && !manager->seed; i++)
        if (manager->configurations[i].object)
            ca_bundle_list_hosts(manager->configurations[i].object, named);
    GPtrArray *hosts = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < named->len; i++)
        if (x509_is_host(named->pdata[i]) &&
            !g_ptr_array_find_with_equal_func(hosts, named->pdata[i], g_str_equal, NULL))
            g_ptr_array_add(hosts, g_strdup(named->pdata[i]));
    g_ptr_array_add(hosts, NULL);
    return hosts;
}

static bool store(CertSecret *manager, const WholeObject *secret, const CertificateSet *set, GError **error) {
    g_autoptr(Write) write =
        write_patch_or_create((const Object *)secret, KIND_SECRET, manager->secret.namespace, manager->secret.name);
    certificate_secret_write(set, secret != NULL, write->body);
    return kube_write(manager->clusters->control, write, NULL, error);
}

static gint64 settle_time(const CertSecret *manager) { return MIN(MAX_SETTLE_TIME, manager->lifetime / 10); }

static bool rotate(CertSecret *manager, CertificateSet *set, Rotation *rotation, GError **error) {
    g_autoptr(WholeObject) secret = NULL;
    if (!kube_get(manager->clusters->control, &manager->secret, &secret, error) ||
        !certificate_secret_read(json_trusted(secret ? secret->json : ""), set, error))
        return false;
    if (g_strcmp0(set->bundle, manager->trusted_bundle) != 0)
        manager->trusted_since = 0;
    g_autoptr(GPtrArray) hosts = wanted_hosts(manager);
    RotationFacts facts = {
        .hosts = (const char *const *)hosts->pdata,
        .now = kube_client_now(manager->clusters->control), /* the API server judges the certificate */
        .lifetime = manager->lifetime,
        .bundle_is_trusted =
            manager->trusted_since && g_get_monotonic_time() - manager->trusted_since >= settle_time(manager)};
    if (!rotation_advance(set, &facts, rotation, error))
        return false;
    if (!rotation->change)
        return true;
    if (!store(manager, secret, set, error))
        return false;
    log_line(LOG_INFO, manager->subject, "Rotated", "%s", rotation->change);
    return true;
}

/* The configurations are read before the Secret. A replica can then never put an older bundle over a newer
 * one: the newer one's write would have moved the version that it holds. Returns when to come back. */
static gint64 pass(CertSecret *manager, GError **fault) {
    g_auto(CertificateSet) set = {0};
    Rotation rotation;
    GError *error = NULL;
    read_configurations(manager, fault);
    if (*fault)
        manager->trusted_since = 0;
    if (!rotate(manager, &set, &rotation, &error)) {
        g_clear_error(fault);
        *fault = error;
        return HOUR;
    }
    bool all_had_it = publish(manager, set.bundle, fault);
    if (!all_had_it || *fault || rotation.change || !shoots_have(manager, &set)) {
        manager->trusted_since = 0;
    } else if (!manager->trusted_since) {
        manager->trusted_since = g_get_monotonic_time();
        g_free(manager->trusted_bundle);
        manager->trusted_bundle = g_strdup(set.bundle);
    }
    return MIN(rotation.due_at - kube_client_now(manager->clusters->control),
               set.next_ca.certificate ? settle_time(manager) : HOUR);
}

static void *run(void *data) {
    CertSecret *manager = data;
    int failures = 0;
    for (gint64 pause = 0; sleeper_sleep(&manager->sleeper, pause);) {
        g_autoptr(GError) fault = NULL;
        pause = pass(manager, &fault);
        failures = fault ? failures + 1 : 0;
        if (!fault)
            log_recovery(&manager->fault, manager->subject);
        else if (!kube_error_is_lost_race(fault) && !kube_error_is(fault, KUBE_ERROR_STOPPED))
            log_fault(&manager->fault, manager->subject, "RotationFailed", fault);
        if (fault)
            pause = MIN(pause, backoff_delay(failures));
        sleeper_sleep(&manager->clusters->control->stop, MIN_PAUSE);
    }
    return NULL;
}

static void on_configuration(void *manager, G_GNUC_UNUSED const void *old, G_GNUC_UNUSED const void *now) {
    sleeper_poke(&((CertSecret *)manager)->sleeper);
}

static void on_secret(void *data, G_GNUC_UNUSED const void *old, const void *now) {
    CertSecret *manager = data;
    g_auto(CertificateSet) set = {0};
    g_autoptr(GError) error = NULL;
    certificate_secret_read(json_trusted(now ? ((const WholeObject *)now)->json : ""), &set, NULL);
    if (manager->seed && now && set.bundle)
        seed_set_certificates(manager->seed, ((const Object *)now)->uid, set.bundle);
    if (set.serving.certificate && !keypair_serve(&set.serving, manager->subject, &error))
        log_line(LOG_ERROR, manager->subject, "CertificateRejected", "%s", error->message);
    sleeper_poke(&manager->sleeper);
}

static void on_owner(void *manager) { sleeper_poke(&((CertSecret *)manager)->sleeper); }

static void add_configuration(CertSecret *manager, Watcher *watcher, const char *label, KubeClient *client, Kind kind,
                              const char *name) {
    Configuration *configuration = &manager->configurations[manager->configuration_count++];
    *configuration =
        (Configuration){.client = client, .query = *QUERY(kind, .name = name, .parse = whole_object_parse)};
    watcher_add(watcher, &(InformerSpec){.name = label,
                                         .client = client,
                                         .query = *QUERY(kind, .name = name),
                                         .on_change = on_configuration,
                                         .data = manager});
}

CertSecret *cert_secret_new(const Clusters *clusters, const Options *options, Watcher *watcher, Seed *seed) {
    const char *namespace = clusters->policy.state_namespace;
    CertSecret *manager = g_new0(CertSecret, 1);
    *manager = (CertSecret){
        .clusters = clusters,
        .seed = seed,
        .lifetime = options->cert_lifetime,
        .secret = *QUERY(KIND_SECRET, namespace, options->cert_secret, .parse = whole_object_parse),
        .subject = resource_subject(KIND_SECRET, namespace, options->cert_secret),
        .control_name = seed ? g_strdup(SEED_WEBHOOKS) : g_strconcat(KEEPER_NAME ".", namespace, NULL),
        .target_name = g_strconcat(KEEPER_NAME "-nodes.", namespace, NULL),
        .service_host = g_strconcat(KEEPER_NAME ".", namespace, ".svc", NULL),
    };
    watcher_add(watcher, &(InformerSpec){.name = "certificate",
                                         .client = clusters->control,
                                         .query = manager->secret,
                                         .on_change = on_secret,
                                         .data = manager});
    if (seed)
        seed_follow_owner(seed, on_owner, manager);
    if (options->machine_controller) {
        add_configuration(manager, watcher, "mutating-webhooks", clusters->control, KIND_MUTATING_WEBHOOKS,
                          manager->control_name);
        add_configuration(manager, watcher, "validating-webhooks", clusters->control, KIND_VALIDATING_WEBHOOKS,
                          manager->control_name);
    }
    if (options->machine_controller && clusters->target) {
        add_configuration(manager, watcher, "mutating-node-webhooks", clusters->target, KIND_MUTATING_WEBHOOKS,
                          manager->target_name);
        add_configuration(manager, watcher, "validating-node-webhooks", clusters->target, KIND_VALIDATING_WEBHOOKS,
                          manager->target_name);
    }
    return manager;
}

void cert_secret_start(CertSecret *manager) { manager->thread = thread_start("certificates", run, manager); }

void cert_secret_stop(CertSecret *manager) {
    sleeper_stop(&manager->sleeper);
    pthread_join(manager->thread, NULL);
}

void cert_secret_free(CertSecret *manager) {
    for (size_t i = 0; i < manager->configuration_count; i++)
        object_unref(manager->configurations[i].object);
    char *strings[] = {manager->subject,        manager->control_name, manager->target_name, manager->service_host,
                       manager->trusted_bundle, manager->fault,        manager->laggard};
    for (size_t i = 0; i < G_N_ELEMENTS(strings); i++)
        g_free(strings[i]);
    g_free(manager);
}
